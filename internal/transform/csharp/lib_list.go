package csharp

import (
	"slices"

	"github.com/postroom-io/postroom/internal/dotnet"
)

var (
	arrayListType = newType("System.Collections.ArrayList", referenceClass)
	genericList   = newType("System.Collections.Generic.List", referenceClass)
)

func listOf(element *dataType) *dataType {
	return construct("List<"+element.name+">", func(t *dataType) { defineList(t, element) })
}

// ordered gives items whose order matters.
func (r *Run) ordered(o *object) []value {
	if o.unordered && len(o.items) > 1 {
		r.check(dotnet.Refuse("reading the keys or values of a table in the order that .NET happens to keep them; sort them first"))
	}
	return o.items
}

// defineList defines ArrayList or a List<T>.
func defineList(t, element *dataType) {
	t.base, t.element = collectionType, element
	// change wraps a method that changes the list.
	change := func(edit func(r *Run, list *object, a []value)) native {
		return func(r *Run, a []value) value {
			edit(r, a[0].p, a)
			a[0].p.version++
			return a[len(a)-1]
		}
	}
	addAll := func(r *Run, list *object, a []value) {
		source := a[len(a)-1].p
		switch {
		case source == nil:
			r.throw("ArgumentNullException", "the items to add are null")
		case source.typ.rank > 1 || element != objectType && source.typ.element != element:
			r.check(dotnet.Refuse("adding %s to %s", source.typ, t))
		}
		for _, item := range source.items {
			if element == objectType {
				item = source.typ.element.box(item)
			}
			r.appendItem(list, item)
		}
		list.unordered = list.unordered || source.unordered
	}
	added := "void"
	if t == arrayListType {
		added = "int"
	}
	t.define(table{
		"new(int=)": func(r *Run, a []value) value {
			r.checkRange(a[0].int(), 0, absent)
			r.allocate(3 * valueSize)
			return objectValue(t, nil)
		},
		"new(ICollection)": func(r *Run, a []value) value {
			list := objectValue(t, nil)
			addAll(r, list.p, a)
			return list
		},
		"quick int Count":            func(_ *Run, a []value) value { return intValue(len(a[0].p.items)) },
		"void AddRange(ICollection)": change(addAll),
		"quick " + added + " Add(T)": func(r *Run, a []value) value {
			r.appendItem(a[0].p, a[1])
			return intValue(len(a[0].p.items) - 1)
		},
		"quick T get[](int)":    func(r *Run, a []value) value { return *r.listItem(a[0].p, a[1].int()) },
		"quick T set[](int, T)": change(func(r *Run, list *object, a []value) { *r.listItem(list, a[1].int()) = a[2] }),
		"bool Contains(T)":      func(r *Run, a []value) value { return boolValue(r.find(a[0].p.items, element, a[1]) >= 0) },
		"int IndexOf(T)":        func(r *Run, a []value) value { return intValue(r.find(r.itemsOf(a[0]), element, a[1])) },
		"void Clear()":          change(func(_ *Run, list *object, _ []value) { list.items, list.unordered = nil, false }),
		"void Reverse()":        change(func(r *Run, _ *object, a []value) { slices.Reverse(r.itemsOf(a[0])) }),
		"void Sort()": change(func(r *Run, list *object, _ []value) {
			r.sort(list.items, element)
			list.unordered = false
		}),
		"void Insert(int, T)": change(func(r *Run, list *object, a []value) {
			r.checkRange(a[1].int(), 0, len(r.itemsOf(a[0])))
			r.appendItem(list, value{})
			list.items = slices.Insert(list.items[:len(list.items)-1], a[1].int(), a[2])
		}),
		"void RemoveAt(int)": func(r *Run, a []value) value {
			r.listItem(a[0].p, a[1].int())
			return r.removeItem(a[0].p, a[1].int())
		},
		"bool Remove(T)": func(r *Run, a []value) value { return r.removeItem(a[0].p, r.find(a[0].p.items, element, a[1])) },
	}, element)
	array := arrayOf(element, 1)
	t.define(table{"T ToArray()": func(r *Run, a []value) value {
		items := r.newItems(len(a[0].p.items))
		copy(items, r.ordered(a[0].p))
		return value{p: &object{typ: array, items: items}}
	}}, array)
}

func (r *Run) listItem(list *object, index int) *value {
	r.checkRange(index, 1, len(r.ordered(list)))
	return &list.items[index]
}

func (r *Run) appendItem(list *object, item value) {
	r.checkCount(len(list.items) + 1)
	r.spend(1)
	r.allocate(valueSize)
	list.items = append(list.items, item)
	list.version++
}

func (r *Run) removeItem(list *object, index int) (removed value) {
	if index >= 0 {
		r.spend((len(list.items) - index) / 8)
		list.items = slices.Delete(list.items, index, index+1)
		list.version++
	}
	return boolValue(index >= 0)
}
