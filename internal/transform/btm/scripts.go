package btm

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/postroom-io/postroom/internal/wording"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// The languages of a Script.
const (
	inlineCSharp     = "CSharp"
	inlineVB         = "VbNet"
	inlineJScript    = "JScript"
	inlineXSLT       = "Xslt"
	callTemplate     = "XsltCallTemplate"
	externalAssembly = "ExternalAssembly"
)

// scriptFunction returns the name by which the stylesheet calls a Scripting functoid's code.
func (c *compiler) scriptFunction(f *functoid) string {
	switch script := f.Script; script.Language {
	case inlineCSharp:
		name, signature := firstMethod(script.Text)
		if c.file.option("UseXSLTransform", "Yes") && takesBoolean().MatchString(signature) {
			c.fail(refuse(f, `its method takes a bool, to which UseXSLTransform passes "false" as false, but only the later engine is supported; take a string, and compare it`))
		}
		if name != "" {
			return "userCSharp:" + name
		}
		c.fail(refuse(f, "its script has no method to call; add one, or remove the functoid's links"))
	case externalAssembly:
		if script.Class != "" && xmlscan.IsNCName(script.Method) {
			return c.classPrefix(script.Class) + ":" + script.Method
		}
		c.fail(refuse(f, "it names no class and method of its assembly; choose them in Visual Studio"))
	default:
		c.fail(refuse(f, "its script is in %s, which is not supported; rewrite it in C#", strings.Replace(script.Language, inlineVB, "VB.NET", 1)))
	}
	return "string"
}

// classPrefix returns the prefix of an external class, numbered in the order of first use, as by BizTalk.
func (c *compiler) classPrefix(class string) string {
	for n := 0; ; n++ {
		prefix := fmt.Sprint("ScriptNS", n)
		if known, taken := c.classes[bizTalkNamespace+prefix]; !taken || known == class {
			c.classes[bizTalkNamespace+prefix] = class
			c.prefixes.declare(prefix, bizTalkNamespace+prefix)
			return prefix
		}
	}
}

var (
	// notCode matches C#'s comments, strings, characters and directives.
	notCode = pattern(`(?sm)//[^\n]*|/\*.*?\*/|@"(?:[^"]|"")*"|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|^[ \t]*#[^\n]*`)
	// methodHead matches a declaration from its start: modifiers and a type, the name, and the parameters.
	methodHead   = pattern(`^[^=(]*[\s>\]?]([\pL_][\pL\pN_]*)\s*\(([^)]*)\)`)
	takesBoolean = pattern(`[(,.](bool|Boolean),`)
	// parameterName matches what follows a parameter's type.
	parameterName = pattern(`@?[\pL_][\pL\pN_]*\s*(,|$)`)
)

// members returns how each member of a script starts: all of a field, or a method up to its body.
func members(script string) (heads []string) {
	code := notCode().ReplaceAllString(script, " ") + ";"
	start, depth := 0, 0
	for i, r := range code {
		if r != '{' && r != '}' && r != ';' {
			continue
		}
		if head := strings.TrimSpace(code[start:i]); depth == 0 && head != "" {
			heads = append(heads, head)
		}
		start, depth = i+1, depth+strings.Count(string(r), "{")-strings.Count(string(r), "}")
	}
	return heads
}

// firstMethod returns the method that a functoid calls, and its name with the types of its parameters.
func firstMethod(script string) (name, signature string) {
	for _, head := range members(script) {
		if match := methodHead().FindStringSubmatch(head); match != nil {
			types := parameterName().ReplaceAllString(strings.TrimSpace(match[2]), ",")
			return match[1], match[1] + "(" + strings.Join(strings.Fields(types), "")
		}
	}
	return "", ""
}

// scriptsKeepState reports whether any C# in the map declares a field.
func (c *compiler) scriptsKeepState() bool {
	for f := range c.file.functoids() {
		if f.Script != nil && f.Script.Language == inlineCSharp &&
			slices.ContainsFunc(members(f.Script.Text), func(head string) bool { return !methodHead().MatchString(head) }) {
			return true
		}
	}
	return false
}

// addScripts adds the C# and the templates of all functoids, linked or not, since one may
// serve another. Of those that share a signature or a name, only the first counts.
func (c *compiler) addScripts(stylesheet *block) {
	seen := map[string]bool{}
	for f := range c.file.functoids() {
		if f.Kind != scripting || f.Script == nil {
			continue
		}
		text, key := f.Script.Text, f.Script.Text
		switch f.Script.Language {
		case inlineCSharp:
			if _, signature := firstMethod(text); signature != "" {
				key = signature
			}
			text = `<msxsl:script language="C#" implements-prefix="userCSharp"><![CDATA[` + strings.ReplaceAll(text, "]]>", "]]]]><![CDATA[>") + "]]></msxsl:script>"
		case callTemplate:
			if template := c.parseXSLT(f).Child("template"); template.Attr("name") != "" {
				key = template.Attr("name")
			}
		default:
			continue
		}
		if !seen[key] {
			seen[key] = true
			stylesheet.add(&block{open: text, from: f, verbatim: true})
		}
	}
}

// writeXSLT writes a functoid's own XSLT, in place of a target node.
func (s *scope) writeXSLT(f *functoid) {
	parsed := s.parseXSLT(f.Functoid)
	if f.Script.Language == inlineXSLT {
		s.out.add(&block{open: f.Script.Text, from: f, verbatim: true})
		return
	}
	template := parsed.Child("template")
	parameters := template.ChildrenNamed("param")
	if template.Attr("name") == "" || len(parameters) != len(f.inputs) {
		s.fail(refuse(f, "its script must be a named xsl:template with an xsl:param for each of its %d inputs", len(f.inputs)))
		return
	}
	arguments, s := s.arguments(f.inputs)
	call := s.out.element(f, "xsl:call-template", "name", template.Attr("name"))
	for i, parameter := range parameters {
		call.element(f, "xsl:with-param", "name", parameter.Attr("name"), "select", arguments[i])
	}
}

var (
	prefixedName     = pattern(`([\pL_][\pL\pN_.-]*):([\pL_*][\pL\pN_.-]*)`)
	compilerVariable = pattern(`\$(var:v\d+)\b`)
	comment          = pattern(`(?s)<!--.*?-->`)
)

// parseXSLT returns an element that holds a functoid's XSLT, or nil if that is not well formed.
func (c *compiler) parseXSLT(f *Functoid) *xmlscan.Element {
	// Any namespace will do here, as the stylesheet's own are checked when it loads.
	var prefixes, declarations []string
	for _, match := range prefixedName().FindAllStringSubmatch(f.Script.Text, -1) {
		if prefix := match[1]; prefix != "xml" && prefix != "xmlns" && xmlscan.IsNCName(prefix) && !slices.Contains(prefixes, prefix) {
			prefixes, declarations = append(prefixes, prefix), append(declarations, "xmlns:"+prefix, "urn:"+prefix)
		}
	}
	root, err := xmlscan.ReadTree(strings.NewReader(tag("script", declarations...) + ">" + f.Script.Text + "</script>"))
	if bad, ok := errors.AsType[*xmlscan.Error](err); ok {
		c.fail(refuse(f, "line %d of its XSLT: %s", bad.Line, bad.Message))
		return nil
	}
	if f.Script.Language == callTemplate && strings.TrimSpace(root.Text) != "" {
		c.fail(refuse(f, "its script has the text %s outside any template; remove that", wording.Quote(strings.TrimSpace(root.Text))))
	}
	for _, match := range compilerVariable().FindAllStringSubmatch(comment().ReplaceAllString(f.Script.Text, ""), -1) {
		if !slices.ContainsFunc(c.userXSLT(), func(other *Functoid) bool {
			return strings.Contains(other.Script.Text, `"`+match[1]+`"`) || strings.Contains(other.Script.Text, "'"+match[1]+"'")
		}) {
			c.fail(refuse(f, "its XSLT uses $%s, which BizTalk's compiler happened to name so; pass the value to a call template, or %s", match[1], useCompiledXSLT))
		}
	}
	return root
}

// userXSLT lists the functoids whose XSLT goes into the stylesheet.
func (c *compiler) userXSLT() (list []*Functoid) {
	for f := range c.file.functoids() {
		if f.Kind == scripting && f.Script != nil && (f.Script.Language == callTemplate || f.Script.Language == inlineXSLT && c.functoids[f.ID].wired) {
			list = append(list, f)
		}
	}
	return list
}
