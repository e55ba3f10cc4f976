package csharp

import "github.com/postroom-io/postroom/internal/dotnet"

var (
	hashtableType     = newType("System.Collections.Hashtable", referenceClass)
	genericDictionary = newType("System.Collections.Generic.Dictionary", referenceClass)

	// viewType is the base of what Keys and Values give. That is a copy here and a live view in .NET, so no variable
	// may hold it. Its data is the table.
	viewType = newType("Keys or Values", referenceClass)
)

func dictionaryOf(keyType, valueType *dataType) *dataType {
	return construct("Dictionary<"+keyType.name+", "+valueType.name+">", func(t *dataType) { defineTable(t, keyType, valueType) })
}

func viewOf(owner, element *dataType) *dataType {
	return construct("the "+element.name+" Keys or Values of "+owner.name, func(t *dataType) {
		t.base, t.element, viewType.base = viewType, element, collectionType
		t.define(table{"int Count": func(_ *Run, a []value) value { return intValue(len(a[0].p.items)) }})
	})
}

// positions gives the index in items of each key of a table.
func (v value) positions() map[key]int { return v.p.data.(map[key]int) }

// defineTable defines Hashtable or a Dictionary<K, V>. A Dictionary keeps its order until something is removed.
func defineTable(t, keyType, valueType *dataType) {
	isHashtable := t == hashtableType
	locate := func(r *Run, a []value) (k key, index int, found bool) {
		if keyType.isNull(a[1]) {
			r.throw("ArgumentNullException", "the key is null")
		}
		k = r.keyOf(keyType.box(a[1]))
		index, found = a[0].positions()[k]
		return k, index, found
	}
	contains := func(r *Run, a []value) value {
		_, _, found := locate(r, a)
		return boolValue(found)
	}
	put := func(replace bool) native {
		return func(r *Run, a []value) value {
			switch k, index, found := locate(r, a); {
			case !found:
				a[0].positions()[k] = len(a[0].p.items)
				r.appendItem(a[0].p, a[1])
				r.appendItem(a[0].p, a[2])
			case replace:
				a[0].p.items[index+1] = a[2]
				a[0].p.version++
			default:
				r.throw("ArgumentException", "the key %.40q was added twice", r.format(keyType.box(a[1]), "", value{}))
			}
			return a[2]
		}
	}
	view := func(offset int, typ *dataType) native {
		return func(r *Run, a []value) value {
			items := r.newItems(len(a[0].p.items) / 2)
			for i := range items {
				items[i] = a[0].p.items[2*i+offset]
			}
			return value{p: &object{typ: typ, items: items, data: a[0].p, unordered: isHashtable || a[0].p.unordered}}
		}
	}
	keys, values := viewOf(t, keyType), viewOf(t, valueType)
	t.define(table{"K Keys": view(0, keys), "V Values": view(1, values)}, nil, keys, values)
	t.define(table{
		"new(int=)": func(r *Run, a []value) value {
			r.checkRange(a[0].int(), 0, absent)
			r.allocate(6 * valueSize)
			return objectValue(t, map[key]int{})
		},
		"quick int Count":     func(_ *Run, a []value) value { return intValue(len(a[0].positions())) },
		"void Add(K, V)":      put(false),
		"V set[](K, V)":       put(true),
		"bool ContainsKey(K)": contains,
		"bool Contains(K)":    contains,
		"bool ContainsValue(V)": func(r *Run, a []value) value {
			return boolValue(r.find(view(1, values)(r, a).p.items, valueType, a[1]) >= 0)
		},
		"V get[](K)": func(r *Run, a []value) value {
			if _, index, found := locate(r, a); found {
				return a[0].p.items[index+1]
			}
			if !isHashtable {
				r.check(dotnet.Throw("KeyNotFoundException", "The given key was not present in the dictionary.",
					"the dictionary has no key %.40q", r.format(keyType.box(a[1]), "", value{})))
			}
			return value{}
		},
		"bool TryGetValue(K, out V)": func(r *Run, a []value) value {
			_, index, found := locate(r, a)
			if *r.refs[a[2].n] = (value{}); found {
				*r.refs[a[2].n] = a[0].p.items[index+1]
			}
			return boolValue(found)
		},
		"bool Remove(K)": func(r *Run, a []value) value {
			k, index, found := locate(r, a)
			if o := a[0].p; found {
				last := len(o.items) - 2
				a[0].positions()[r.keyOf(keyType.box(o.items[last]))] = index
				delete(a[0].positions(), k)
				copy(o.items[index:], o.items[last:])
				o.items, o.unordered = o.items[:last], true
				o.version++
			}
			return boolValue(found)
		},
		"void Clear()": func(_ *Run, a []value) value {
			*a[0].p = object{typ: t, data: map[key]int{}, version: a[0].p.version + 1}
			return value{}
		},
	}, nil, keyType, valueType)
}
