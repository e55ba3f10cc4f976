package btm_test

import (
	"testing"

	"github.com/postroom-io/postroom/internal/transform"
)

const (
	orders      = "In(Id Order*(No Line*(Qty)))"
	someOrders  = "<Id>7</><Order><No>a</><Line><Qty>1</></><Line><Qty>2</></></><Order><No>b</><Line><Qty>4</></></>"
	twoLists    = "In(Id Cat*(Name) Dog*(Name))"
	someAnimals = "<Id>7</><Cat><Name>c1</></><Cat><Name>c2</></><Dog><Name>d1</></>"
	counter     = "CSharp:int n; // Count(\n public int Next() { return ++n; }"
)

type rule struct {
	name string
	sketch
	in, want string
}

func check(t *testing.T, rules []rule) {
	for _, r := range rules {
		t.Run(r.name, func(t *testing.T) {
			if got, err := run(r.save(t), r.in, transform.Options{}); got != r.want || err != nil {
				t.Errorf("got  %s, %v\nwant %s", got, err, r.want)
			}
		})
	}
}

func TestLinks(t *testing.T) {
	check(t, []rule{
		{"in the target's order", sketch{links: "Y <- A ; X <- B"}, "<A>a</><B>b</>", "<X>b</><Y>a</>"},
		{"only an optional field is guarded", sketch{links: "X <- A ; Y <- B"}, "", "<X></>"},
		{"the first text", sketch{source: "In(A(C))", links: "X <- A ; Y <- A%CopyMixed"}, "<A>1<C>2</>3</>", "<X>1</><Y>123</>"},
		{"a name", sketch{links: "X <- A%CopyName"}, "<A>a</>", "<X>A</>"},
		{"two links write twice", sketch{links: "X <- A ; X <- B"}, "<A>a</><B>b</>", "<X>a</><X>b</>"},
		{"attributes", sketch{source: "In(A(@p @q))", target: "Out(R(X @p @q))", links: "R/X <- A/@p ; R/@p <- A/@p ; R/@q <- A/@q"}, `<A p="1"/>`, `<R p="1"><X>1</></>`},
		{"a record is there without its value", sketch{target: "Out(R(@p) X)", links: "R <- B ; X <- B"}, "", "<R></>"},
		{"a record's text follows its children", sketch{target: "Out(R(X))", links: "R <- A ; R/X <- B"}, "<A>a</><B>b</>", "<R><X>b</>a</>"},
		{"nil passes between nillable fields", sketch{source: "In(A~ B~)", target: "Out(X~ Y Z~)", links: "X <- A ; Y <- A ; Z <- B"},
			`<A xsi:nil="true"/><B>b</>`, `<X xsi:nil="true"></><Y></><Z>b</>`},
		{"outdated paths", sketch{source: "In(A(@p))", links: "X <- /Old/In/In/A/@p ; Y <- <Sequence>/A/p"}, `<A p="1"/>`, "<X>1</><Y>1</>"},
		{"constants", sketch{target: "Out(X Y Z=d)", links: "X = ' <&> ' ; Y = '<empty>' ; Z = 'z'"}, "", "<X> &lt;&amp;&gt; </><Y></><Z>z</>"},
		{"constants stay text", sketch{links: "X <- 107('&apos;), &quot;{$v}' '&#10;')"}, "", "<X>'), \"{$v}\n</>"},
		{"defaults", sketch{target: "Out(X=x R?(Y=y @p=1) S(Z))", links: "X <- A"}, "<A>a</>", `<X>a</><R p="1"><Y>y</></>`},
		{"no defaults", sketch{target: "Out(X Y=y Z)", links: "X <- A ; Z = 'z'", options: `GenerateDefaultFixedNodes="No"`}, "", "<X></><Z>z</>"},
		{"required defaults", sketch{target: "Out(X R?(Y=y) S(Z=z))", links: "X <- A", options: `GenerateDefaultFixedNodes="RequiredDefaults"`}, "", "<X></><S><Z>z</></>"},
		{"mass copy", sketch{source: "In(A*(#))", target: "Out(R*(#))", links: "R <- 802(A)"}, `<A p="1">own<C>c</></><A/>`, `<R p="1"><C>c</></><R></>`},
	})
}

func TestLoops(t *testing.T) {
	const flat = "Out(R*(X Y))"
	check(t, []rule{
		{"nested", sketch{source: orders, target: "Out(O*(X L*(Y)))", links: "O/X <- Order/No ; O/L/Y <- Order/Line/Qty"}, someOrders,
			"<O><X>a</><L><Y>1</></><L><Y>2</></></><O><X>b</><L><Y>4</></></>"},
		{"the deepest chain, even for a record that cannot repeat", sketch{source: orders, target: "Out(R(X Y))", links: "R/X <- Order/No ; R/Y <- 107(Order/Line/Qty)"}, someOrders,
			"<R><X>a</><Y>1</></><R><X>a</><Y>2</></><R><X>b</><Y>4</></>"},
		{"the first of unrelated chains", sketch{source: twoLists, target: flat, links: "R/X <- Cat/Name ; R/Y <- Dog/Name"}, someAnimals, "<R><X>c1</><Y>d1</></><R><X>c2</><Y>d1</></>"},
		{"never the root", sketch{source: twoLists, links: "X <- Cat/Name"}, someAnimals, "<X>c1</>"},
		{"a repeating field", sketch{source: twoLists, target: "Out(R(X*))", links: "R/X <- Cat/Name"}, someAnimals, "<R><X>c1</><X>c2</></>"},
		{"fields as records", sketch{source: twoLists, target: flat, links: "R/X <- Cat/Name", options: `TreatElementsAsRecords="Yes"`}, someAnimals, "<R><X>c1</><X>c2</></>"},
		{"an optional record", sketch{source: "In(P?(A))", target: flat, links: "R/X <- P/A"}, "", ""},
		{"an optional record does not deepen a chain", sketch{source: "In(L*(A P?(B)))", target: flat, links: "R/X <- L/A ; R/Y <- L/P/B"}, "<L><A>a</></>", "<R><X>a</><Y></></>"},
		{"one that repeats beats it", sketch{source: "In(P?(A) L*(B))", target: flat, links: "R/X <- P/A ; R/Y <- L/B"}, "<L><B>1</></><L><B>2</></>", "<R><X></><Y>1</></><R><X></><Y>2</></>"},
		{"Looping keeps each input's links", sketch{source: twoLists, target: flat, links: "R <- 424(Dog Cat) ; R/X <- Cat/Name ; R/X <- Dog/Name ; R/Y <- Id"}, someAnimals,
			"<R><X>d1</><Y>7</></><R><X>c1</><Y>7</></><R><X>c2</><Y>7</></>"},
		{"nested inputs share theirs", sketch{source: orders, target: flat, links: "R <- 424(Order/Line Order) ; R/X <- Order/No ; R/Y <- Order/Line/Qty"}, "<Order><No>a</><Line><Qty>1</></><Line><Qty>2</></></>",
			"<R><X>a</><Y>1</></><R><X>a</><Y>2</></><R><X>a</><Y>1</></>"},
		{"nothing is inferred below Looping", sketch{source: orders, target: "Out(O*(L*(Y) Z*))", links: "O <- 424(Order) ; O/L/Y <- Order/Line/Qty ; O/Z <- Order/Line/Qty"}, someOrders,
			"<O><L><Y>1</></><Z>1</></><O><L><Y>4</></><Z>4</></>"},
		{"Looping over optional fields", sketch{source: "In(A? B? C?)", target: flat, links: "R <- 424(A B C) ; R/X <- A%CopyName ; R/X <- B%CopyName ; R/X <- C%CopyName"}, "<A/><C/>", "<R><X>A</></><R><X>C</></>"},
		{"a repeating group is sorted", sketch{source: "In({A B})", target: "Out({X Y})", links: "X <- A ; Y <- B"}, "<B>1</><A>2</><B>3</>", "<X>2</><Y>1</><Y>3</>"},
		{"unless its order is kept", sketch{source: "In({A(N) B})", target: "Out({X(N) Y})", links: "X/N <- A/N ; Y <- B", options: `PreserveSequenceOrder="Yes"`},
			"<B>1</><A><N>2</></><B>3</>", "<Y>1</><X><N>2</></><Y>3</>"},
		{"Iteration counts its own loop", sketch{source: orders, target: flat, links: "R/X <- 474(Order) ; R/Y <- 474(Order/Line)"}, someOrders, "<R><X>1</><Y>1</></><R><X>1</><Y>2</></><R><X>2</><Y>1</></>"},
		{"Record Count takes the whole document", sketch{source: orders, target: flat, links: "R/X <- Order/No ; R/Y <- 322(Order/Line)"}, someOrders, "<R><X>a</><Y>3</></><R><X>b</><Y>3</></>"},
		{"Index, the innermost first", sketch{source: orders, target: flat, links: "R/X <- 323(Order/Line/Qty '2' '1') ; R/Y <- 323(Order/Line/Qty '1' 118('1' '1'))"}, someOrders, "<R><X>2</><Y>4</></>"},
		{"Index within a loop", sketch{source: orders, target: flat, links: "R/X <- Order/No ; R/Y <- 323(Order/Line/Qty '2')"}, someOrders, "<R><X>a</><Y>2</></><R><X>b</><Y></></>"},
	})
}

func TestConditions(t *testing.T) {
	check(t, []rule{
		{"on a record", sketch{source: orders, target: "Out(R*(X))", links: "R <- 311(Order/Line/Qty '1') ; R/X <- Order/Line/Qty"}, someOrders, "<R><X>2</></><R><X>4</></>"},
		{"on a field, which then loops", sketch{source: twoLists, links: "X <- 315(Cat/Name 'c2') ; X <- Cat/Name"}, someAnimals, "<X>c2</>"},
		{"alone", sketch{target: "Out(X Y R(Z))", links: "X <- 701(A) ; Y <- 701(B) ; R <- 701(A)"}, "<A/>", "<X></><R></>"},
		{"Value Mapping wants exactly true", sketch{target: "Out(X Y Z)", links: "X <- 375(A 'x') ; Y <- 375(B 'y') ; Z <- 375(705(705(B)) 'z')"}, "<A>true</><B>True</>", "<X>x</><Z>z</>"},
		{"and guards what follows it", sketch{links: "X <- 107('(' 375(701(B) B)) ; Y <- 107('(' 375(701(A) A))"}, "<A>a</>", "<Y>(a</>"},
		{"Value Mapping loops the record", sketch{source: twoLists, target: "Out(R*(X))", links: "R/X <- 375(315(Cat/Name 'c2') Cat/Name)"}, someAnimals, "<R></><R><X>c2</></>"},
		{"flattening loops the field", sketch{source: orders, target: "Out(R*(X))", links: "R/X <- 374(316(Order/Line/Qty '1') Order/Line/Qty)"}, someOrders, "<R><X>2</></><R><X>4</></>"},
		{"Nil Value and IsNil", sketch{source: "In(A~ B~)", target: "Out(X~ Y~ Z~)", links: "X <- 376(706(A)) ; Y <- 376(706(B)) ; Z <- 376()"}, `<A xsi:nil="true"/><B xsi:nil="1"/>`, `<X xsi:nil="true"></><Z xsi:nil="true"></>`},
		{"Assert is not tested", sketch{links: "X <- 707(701(B) 'no B' A)"}, "<A>a</>", "<X>a</>"},
	})
}

func TestCumulative(t *testing.T) {
	const all = "A <- 324(V) ; B <- 325(V) ; C <- 326(V) ; D <- 327(V) ; E <- 328(V)"
	each := func(functoid string) sketch {
		return sketch{source: orders, target: "Out(R*(X Y))", links: "R/X <- Order/No ; R/Y <- " + functoid}
	}
	check(t, []rule{
		{"all five", sketch{source: "In(V*)", target: "Out(A B C D E)", links: all}, "<V>4</><V>-1</><V>x</><V>5</>", "<A>8</><B>2</><C>-1</><D>5</><E>4-1x5</>"},
		{"no numbers", sketch{source: "In(V*)", target: "Out(A B C D E)", links: all}, "<V>x</>", "<A></><B></><C></><D></><E>x</>"},
		{"the whole document", each("324(Order/Line/Qty)"), someOrders, "<R><X>a</><Y>7</></><R><X>b</><Y>7</></>"},
		{"a scope", each("324(120(Order/Line/Qty '10') '1')"), someOrders, "<R><X>a</><Y>30</></><R><X>b</><Y>40</></>"},
		{"a scope loops its field", sketch{source: orders, links: "X <- 107(Id '-' 324(Order/Line/Qty '1'))"}, someOrders, "<X>7-3</><X>7-4</>"},
		{"a scope of 0", sketch{source: orders, links: "X <- 324(Order/Line/Qty '0')"}, someOrders, "<X>7</>"},
		{"a scope of 0 stays in an open loop", each("328(Order/No '0')"), someOrders, "<R><X>a</><Y>a</></><R><X>b</><Y>b</></>"},
		{"with a condition", sketch{source: orders, links: "X <- 324(375(315(Order/No 'a') Order/Line/Qty)) ; Y <- 328(474(Order))"}, someOrders, "<X>3</><Y>12</>"},
	})
}

func TestTables(t *testing.T) {
	table := func(grid string) sketch {
		return sketch{source: "In(P*(Home? Work?))", target: "Out(R*(K V))", grid: grid,
			links: "$t <- 703(P '2' 'home' P/Home 110('work') P/Work) ; R <- $t ; R/K <- 704($t '2') ; R/V <- 704($t '1')"}
	}
	const in = "<P><Home>1</></><P><Work>2</></>"
	check(t, []rule{
		{"rows", table("4 3, 6 5"), in, "<R><K>home</><V>1</></><R><K>WORK</><V></></><R><K>home</><V></></><R><K>WORK</><V>2</></>"},
		{"gated", table("gated 4 3, 6 5"), in, "<R><K>home</><V>1</></><R><K>WORK</><V>2</></>"},
		{"an empty cell", table("4 -"), in, "<R><V>1</></><R><V></></>"},
	})
}

func TestScripts(t *testing.T) {
	scripts := map[string]string{
		"next":   counter,
		"again":  "CSharp:public int Next()",
		"twice":  `CSharp:public string Twice(string s) { return s + Pad(s); }`,
		"helper": `CSharp:string[] ends = { "]]>", "{" }; public string Pad(string s) { return s + ends[0]; }`,
		"inline": `Xslt:<ns0:Z n="{count(/s0:In/*)}"><xsl:value-of select="userCSharp:StringUpperCase(A)"/></ns0:Z>`,
		"call":   `XsltCallTemplate:<xsl:template name="T"><xsl:param name="a"/><xsl:param name="b"/><X><xsl:value-of select="concat($a, $b)"/></X></xsl:template>`,
	}
	with := func(links string) sketch { return sketch{links: links, scripts: scripts} }
	check(t, []rule{
		{"run once for each link", with("$n <- next() ; Y <- $n ; X <- 107($n $n)"), "", "<X>11</><Y>2</>"},
		{"a repeated signature needs no body", with("X <- next() ; Y <- again() ; $unused <- next()"), "", "<X>1</><Y>2</>"},
		{"one without links serves another", with("X <- twice(A) ; $h <- helper()"), "<A>a</>", "<X>aa]]&gt;</>"},
		{"a value is computed before its condition", with("X <- 375('false' next()) ; Y <- next()"), "", "<Y>2</>"},
		{"unless that is optimized", sketch{links: "X <- 375('false' next()) ; Y <- next()", scripts: scripts, options: `OptimizeValueMapping="Yes"`}, "", "<Y>1</>"},
		{"inline XSLT replaces its node", with("X <- inline()"), "<A>a</>", `<ns0:Z n="1">A</>`},
		{"call templates", with("X <- call(A '!') ; Y <- call('b' '?')"), "<A>a</>", "<X>a!</><X>b?</>"},
		{"what leads nowhere is not refused", with("X <- A ; $db <- 524('a')"), "<A>a</>", "<X>a</>"},
	})
}

func TestOutputOptions(t *testing.T) {
	for options, want := range map[string]string{
		``:                           `<ns0:Out><X>a</X></ns0:Out>`,
		`CopyPIs="Yes"`:              `<?form x?><ns0:Out><X>a</X></ns0:Out>`,
		`method="text"`:              `a`,
		`cdata-section-elements="X"`: `<ns0:Out><X><![CDATA[a]]></X></ns0:Out>`,
		`OmitXmlDeclaration="No"`:    `<?xml version="1.0" encoding="utf-8"?><ns0:Out><X>a</X></ns0:Out>`,
	} {
		got, err := runWhole(sketch{links: "X <- A", options: options}.save(t), `<?form x?><In xmlns="urn:in"><A xmlns="">a</A></In>`, transform.Options{})
		if got != want || err != nil {
			t.Errorf("%s: got %s, %v; want %s", options, got, err, want)
		}
	}
}
