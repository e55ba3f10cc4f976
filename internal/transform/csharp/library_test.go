package csharp

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// awkward has values at the edges of each type. Any other type is tried with a number or with null.
var awkward = map[string][]string{
	"string":       {`null`, `""`, `"0"`, `"é😀"`, `"-1.5"`, `"{0,3}"`, `"(a)|"`, `"$1"`, `"yyyy"`, `"2024-01-31"`},
	"int":          {"0", "1", "2", "-1", "16", "int.MaxValue", "int.MinValue"},
	"long":         {"0", "-1", "long.MaxValue", "long.MinValue"},
	"double":       {"0", "-0.5", "3", "1e300", "5e-324", "double.NaN", "double.NegativeInfinity"},
	"decimal":      {"0", "-0.005m", "decimal.MaxValue", "new decimal()"},
	"char":         {"'a'", `'\0'`, `'\uD800'`},
	"bool":         {"true", "false"},
	"object":       {"null", "1", `"a"`, "1m", "new int[0]", "DateTime.Now", "DayOfWeek.Monday"},
	"DateTime":     {"DateTime.MinValue", "DateTime.MaxValue", "DateTime.Now"},
	"TimeSpan":     {"TimeSpan.Zero", "new TimeSpan(long.MinValue)", "new TimeSpan(long.MaxValue)"},
	"Guid":         {"Guid.Empty", "Guid.NewGuid()"},
	"char[]":       {"null", "new char[0]", `"é😀".ToCharArray()`},
	"string[]":     {"null", "new string[0]", `new[] { null, "", "a" }`},
	"object[]":     {"null", "new object[0]", `new object[] { null, 1, "a" }`},
	"ArrayList":    {"new ArrayList()", `new ArrayList { null, 1, "a" }`},
	"List<string>": {"null", `new List<string> { null, "a" }`},
	"Hashtable":    {"new Hashtable()", `new Hashtable { { 1, null }, { "a", 2 } }`},

	"StringBuilder":   {"new StringBuilder()", `new StringBuilder("é😀")`},
	"IFormatProvider": {"null", `new CultureInfo("sv-SE")`},
	"CultureInfo":     {"null", `new CultureInfo("sv-SE")`},
	"Calendar":        {"CultureInfo.CurrentCulture.Calendar"},
	"TimeZone":        {"TimeZone.CurrentTimeZone"},
	"Exception":       {"null", "new Exception()"},
	"Regex":           {`new Regex("")`, `new Regex("(a)?(?<n>.)")`},
	"Match":           {`Regex.Match("", "a")`, `Regex.Match("b", "(a)?.")`},
	"Group":           {`Regex.Match("", "a")`, `Regex.Match("b", "(a)?.").Groups[1]`},
	"GroupCollection": {`Regex.Match("", "a").Groups`, `Regex.Match("b", "(a)?.").Groups`},
	"MatchCollection": {`Regex.Matches("", "a")`, `Regex.Matches("ab", "")`},
}

// use writes statements that use a member with awkward values.
func use(random *rand.Rand, owner *dataType, name string, m *member) string {
	var code string
	var args []string
	declare := func(t *dataType) string {
		values := awkward[t.name]
		if values == nil && t.class == referenceClass {
			values = []string{"null"}
		} else if values == nil {
			values = []string{"0", "1", "5", "127"}
		}
		variable := fmt.Sprintf("v%d", len(code))
		// It is set apart from its declaration, so that its value is not known at load.
		code += fmt.Sprintf("%s %s; %[2]s = (%[1]s)(%[3]s); ", t, variable, values[random.IntN(len(values))])
		return variable
	}
	for _, p := range m.parameters {
		if p.typ == collectionType {
			p.typ = arrayOf(owner.element, 1)
		}
		args = append(args, p.modifier+" "+declare(p.typ))
	}
	receiver, list := owner.name, strings.Join(args, ",")
	if !m.static {
		receiver = declare(owner)
	}
	switch {
	case m.property:
		return fmt.Sprintf("%s bool b = %s.%s == null;", code, receiver, name)
	case name == "new":
		return fmt.Sprintf("%s new %s(%s);", code, receiver, list)
	case name == "get[]":
		return fmt.Sprintf("%s object o = %s[%s];", code, receiver, list)
	case name == "set[]":
		return fmt.Sprintf("%s %s[%s] = %s;", code, receiver, args[0], args[1])
	case name == "+" || name == "-":
		return fmt.Sprintf("%s object o = %s %s %s;", code, args[0], name, args[1])
	}
	return fmt.Sprintf("%s %s.%s(%s);", code, receiver, name, list)
}

// TestEveryMember checks that each overload in the library can be chosen, and that awkward values give a result or an
// error, and never a panic.
func TestEveryMember(t *testing.T) {
	if _, err := compileText(""); err != nil {
		t.Fatal(err)
	}
	types := []*dataType{listOf(stringType), arrayOf(stringType, 1), arrayOf(objectType, 1)}
	for _, name := range slices.Sorted(maps.Keys(namedTypes)) {
		if strings.Contains(name, ".") && namedTypes[name] != arrayType {
			types = append(types, namedTypes[name])
		}
	}
	env := testEnv(t)
	for _, owner := range types {
		for name, overloads := range owner.members {
			for _, m := range overloads {
				random := rand.New(rand.NewPCG(1, 2))
				for range 1 + 2*len(m.template) {
					code := use(random, owner, name, m)
					if got := outcomeOf("public void Test() { "+code+" }", env); strings.HasPrefix(got, "refused") {
						t.Errorf("%s\n%s", code, got)
						break
					}
				}
			}
		}
	}
}
