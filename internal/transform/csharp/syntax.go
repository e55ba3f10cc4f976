package csharp

// node is an expression or a statement. Its kind says what the other fields hold; a part that is left out is nil.
type node struct {
	kind  nodeKind
	at    position
	text  string
	typ   *typeName
	parts []*node
}

type nodeKind int

const (
	numberNode      nodeKind = iota // text
	charNode                        // text
	stringNode                      // text
	wordNode                        // text: true, false, null or this
	nameNode                        // text
	memberNode                      // parts[0].text
	callNode                        // parts[0](parts[1:])
	indexNode                       // parts[0][parts[1:]]
	referenceNode                   // text (ref or out) parts[0]
	unaryNode                       // text parts[0]
	postfixNode                     // parts[0] text
	binaryNode                      // parts[0] text parts[1]
	assignNode                      // parts[0] text= parts[1]
	conditionalNode                 // parts[0] ? parts[1] : parts[2]
	castNode                        // (typ) parts[0]
	typeTestNode                    // parts[0] text (is or as) typ
	newNode                         // new typ(parts[1:]) parts[0], which is a listNode
	newArrayNode                    // new typ[parts[1:]] parts[0]; typ is the array's type
	listNode                        // { parts }

	blockNode      // { parts }
	expressionNode // parts[0];
	variablesNode  // text (const or nothing) typ parts; each is a variableNode
	variableNode   // text = parts[0]
	ifNode         // if (parts[0]) parts[1] else parts[2]
	loopNode       // for (parts[0]; parts[1]; parts[2]) parts[3]; text is for, while or do
	foreachNode    // foreach (typ text in parts[0]) parts[1]
	switchNode     // switch (parts[0]) { parts[1:] }; each is a sectionNode
	sectionNode    // case parts[1:]: parts[0]; the default label is nil
	jumpNode       // text (break, continue, return or throw) parts[0];
	tryNode        // try parts[0] parts[2:] finally parts[1]; each of parts[2:] is a catchNode
	catchNode      // catch (typ text) parts[0]
)

// typeName is a type as it is written.
type typeName struct {
	at        position
	name      string // with its namespace, if one is written
	arguments []*typeName
	element   *typeName // of an array, which has no name
	rank      int
}

// declaration is a method of the script, or a line of its fields.
type declaration struct {
	at        position
	modifiers map[string]bool

	fields *node // a variablesNode

	name       string
	result     *typeName
	parameters []parameterSyntax
	body       []token // parsed later, so that a method nobody calls cannot stop a map; nil if it has none
}

type parameterSyntax struct {
	modifier string // ref, out, params or nothing
	typ      *typeName
	name     string
}
