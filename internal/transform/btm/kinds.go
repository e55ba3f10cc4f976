package btm

// The kinds of functoid that shape the stylesheet, by BizTalk's numbers. The rest only call a function.
const (
	scripting      = 260
	recordCount    = 322
	index          = 323
	flattening     = 374
	valueMapping   = 375
	nilValue       = 376
	looping        = 424
	iteration      = 474
	existence      = 701
	tableLooping   = 703
	tableExtractor = 704
	isNil          = 706
	assert         = 707
	massCopy       = 802

	firstThirdParty = 6000
)

// kind describes one of BizTalk's functoids.
type kind struct {
	name string
	// function is the name in functions, or the ending of the three cumulative ones.
	function    string
	least, most int // inputs
	class       class
}

type class uint8

const (
	ordinary class = iota
	// A logical functoid that is linked to a target node is a condition.
	logical
	cumulative
	database
)

// many is BizTalk's limit on inputs.
const many = 100

var kinds = map[int]kind{
	101: {"String Find", "StringFind", 2, 2, ordinary},
	102: {"String Left", "StringLeft", 2, 2, ordinary},
	103: {"Lowercase", "StringLowerCase", 1, 1, ordinary},
	104: {"String Right", "StringRight", 2, 2, ordinary},
	105: {"Size", "StringSize", 1, 1, ordinary},
	106: {"String Extract", "StringSubstring", 3, 3, ordinary},
	107: {"String Concatenate", "StringConcat", 1, many, ordinary},
	108: {"String Left Trim", "StringTrimLeft", 1, 1, ordinary},
	109: {"String Right Trim", "StringTrimRight", 1, 1, ordinary},
	110: {"Uppercase", "StringUpperCase", 1, 1, ordinary},

	111: {"Absolute Value", "MathAbs", 1, 1, ordinary},
	112: {"Integer", "MathInt", 1, 1, ordinary},
	113: {"Maximum Value", "MathMax", 1, many, ordinary},
	114: {"Minimum Value", "MathMin", 1, many, ordinary},
	115: {"Modulo", "MathMod", 2, 2, ordinary},
	116: {"Round", "MathRound", 1, 2, ordinary},
	117: {"Square Root", "MathSqrt", 1, 1, ordinary},
	118: {"Addition", "MathAdd", 1, many, ordinary},
	119: {"Subtraction", "MathSubtract", 1, many, ordinary},
	120: {"Multiplication", "MathMultiply", 1, many, ordinary},
	121: {"Division", "MathDivide", 2, 2, ordinary},

	122: {"Add Days", "DateAddDays", 2, 2, ordinary},
	123: {"Date", "DateCurrentDate", 0, 0, ordinary},
	124: {"Time", "DateCurrentTime", 0, 0, ordinary},
	125: {"Date and Time", "DateCurrentDateTime", 0, 0, ordinary},

	126: {"Character to ASCII", "ConvertAsc", 1, 1, ordinary},
	127: {"ASCII to Character", "ConvertChr", 1, 1, ordinary},
	128: {"Hexadecimal", "ConvertHex", 1, 1, ordinary},
	129: {"Octal", "ConvertOct", 1, 1, ordinary},

	130: {"Arc Tangent", "SciArcTan", 1, 1, ordinary},
	131: {"Cosine", "SciCos", 1, 1, ordinary},
	132: {"Sine", "SciSin", 1, 1, ordinary},
	133: {"Tangent", "SciTan", 1, 1, ordinary},
	134: {"Natural Exponential Function", "SciExp", 1, 1, ordinary},
	135: {"Natural Logarithm", "SciLog", 1, 1, ordinary},
	136: {"10^n", "SciExp10", 1, 1, ordinary},
	137: {"Common Logarithm", "SciLog10", 1, 1, ordinary},
	138: {"X^Y", "SciPow", 2, 2, ordinary},
	139: {"Base-Specified Logarithm", "SciLogn", 2, 2, ordinary},

	311:       {"Greater Than", "LogicalGt", 2, 2, logical},
	312:       {"Greater Than or Equal To", "LogicalGte", 2, 2, logical},
	313:       {"Less Than", "LogicalLt", 2, 2, logical},
	314:       {"Less Than or Equal To", "LogicalLte", 2, 2, logical},
	315:       {"Equal", "LogicalEq", 2, 2, logical},
	316:       {"Not Equal", "LogicalNe", 2, 2, logical},
	317:       {"Logical String", "LogicalIsString", 1, 1, logical},
	318:       {"Logical Date", "LogicalIsDate", 1, 1, logical},
	319:       {"Logical Numeric", "LogicalIsNumeric", 1, 1, logical},
	320:       {"Logical OR", "LogicalOr", 1, many, logical},
	321:       {"Logical AND", "LogicalAnd", 1, many, logical},
	705:       {"Logical NOT", "LogicalNot", 1, 1, logical},
	existence: {"Logical Existence", "LogicalExistence", 1, 1, logical},
	isNil:     {"IsNil", "", 1, 1, logical},

	324: {"Cumulative Sum", "CumulativeSum", 1, 2, cumulative},
	325: {"Cumulative Average", "CumulativeAvg", 1, 2, cumulative},
	326: {"Cumulative Minimum", "CumulativeMin", 1, 2, cumulative},
	327: {"Cumulative Maximum", "CumulativeMax", 1, 2, cumulative},
	328: {"Cumulative Concatenate", "CumulativeConcat", 1, 2, cumulative},

	scripting:      {"Scripting", "", 0, many, ordinary},
	recordCount:    {"Record Count", "", 1, 1, ordinary},
	index:          {"Index", "", 1, many, ordinary},
	flattening:     {"Value Mapping (Flattening)", "", 2, 2, ordinary},
	valueMapping:   {"Value Mapping", "", 2, 2, ordinary},
	nilValue:       {"Nil Value", "", 0, 1, ordinary},
	looping:        {"Looping", "", 1, many, ordinary},
	iteration:      {"Iteration", "", 1, 1, ordinary},
	tableLooping:   {"Table Looping", "", 2, many, ordinary},
	tableExtractor: {"Table Extractor", "", 2, 2, ordinary},
	assert:         {"Assert", "", 3, 3, ordinary},
	massCopy:       {"Mass Copy", "", 1, 1, ordinary},

	524: {name: "Database Lookup", class: database},
	574: {name: "Value Extractor", class: database},
	575: {name: "Error Return", class: database},
}
