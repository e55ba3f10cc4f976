package csharp

import (
	"slices"
	"strings"

	"github.com/postroom-io/postroom/internal/dotnet"
)

var (
	// collectionType is what arrays, lists and the keys of a table have in common.
	collectionType = newType("System.Collections.ICollection", referenceClass)
	arrayType      = newType("System.Array", referenceClass)
)

func arrayOf(element *dataType, rank int) *dataType {
	commas := strings.Repeat(",", rank-1)
	return construct(element.name+"["+commas+"]", func(t *dataType) {
		t.base, t.element, t.rank = arrayType, element, rank
		indexes := "long" + strings.Repeat(", long", rank-1)
		t.define(table{
			"quick T get[](" + indexes + ")": func(r *Run, a []value) value { return *r.arrayItem(a[0].p, a[1:]) },
			"quick T set[](" + indexes + ", T)": func(r *Run, a []value) value {
				*r.arrayItem(a[0].p, a[1:1+rank]) = a[1+rank]
				return a[1+rank]
			},
		}, element)
		if rank == 1 {
			defineVector(t)
		}
	})
}

func (r *Run) checkIndex(index, length int) {
	if index < 0 || index >= length {
		r.check(dotnet.Throw("IndexOutOfRangeException", "Index was outside the bounds of the array.", "the index is %d, and the length is %d", index, length))
	}
}

func (r *Run) arrayItem(array *object, indexes []value) *value {
	if len(indexes) == 1 {
		r.checkIndex(indexes[0].int(), len(array.items))
		return &array.items[indexes[0].n]
	}
	offset := 0
	for i, length := range array.data.([]int) {
		r.checkIndex(indexes[i].int(), length)
		offset = offset*length + indexes[i].int()
	}
	return &array.items[offset]
}

func (r *Run) dimension(array *object, index int) int {
	if r.checkIndex(index, array.typ.rank); array.typ.rank == 1 {
		return len(array.items)
	}
	return array.data.([]int)[index]
}

func defineArray() {
	arrayType.base = collectionType
	arrayType.define(table{
		"quick int Length":       func(_ *Run, a []value) value { return intValue(len(a[0].p.items)) },
		"int GetLength(int)":     func(r *Run, a []value) value { return intValue(r.dimension(a[0].p, a[1].int())) },
		"int GetUpperBound(int)": func(r *Run, a []value) value { return intValue(r.dimension(a[0].p, a[1].int()) - 1) },
	})
}

// defineVector adds what only arrays of one dimension have.
func defineVector(t *dataType) {
	t.define(table{"void CopyTo(Self, int)": func(r *Run, a []value) value {
		from, to := r.itemsOf(a[0]), r.itemsOf(a[1])
		if r.checkRange(a[2].int(), 0, absent); a[2].int()+len(from) > len(to) {
			r.throw("ArgumentException", "%d items do not fit from index %d of %d", len(from), a[2].n, len(to))
		}
		copy(to[a[2].n:], from)
		return value{}
	}})
	arrayType.define(table{
		"static int IndexOf(T, K)": func(r *Run, a []value) value { return intValue(r.find(r.itemsOf(a[0]), t.element, a[1])) },
		"static void Sort(T)": func(r *Run, a []value) value {
			r.sort(r.itemsOf(a[0]), t.element)
			return value{}
		},
		"static void Reverse(T)": func(r *Run, a []value) value {
			slices.Reverse(r.itemsOf(a[0]))
			return value{}
		},
	}, t, t.element)
}

func (r *Run) find(items []value, element *dataType, sought value) int {
	if element == stringType {
		r.spend(len(items) / 4 * (1 + len(sought.s)/256))
		return slices.IndexFunc(items, func(item value) bool { return item.n == sought.n && item.s == sought.s })
	}
	k := r.keyOf(element.box(sought))
	return slices.IndexFunc(items, func(item value) bool { return r.keyOf(element.box(item)) == k })
}

// sort refuses items that tie and yet can be told apart, such as 1.0m and 1.00m, since .NET's sort is not stable.
func (r *Run) sort(items []value, element *dataType) {
	slices.SortFunc(items, func(a, b value) int {
		a, b = element.box(a), element.box(b)
		order := r.order(a, b)
		if order == 0 && a != b && (a.n != b.n || r.format(a, "", value{}) != r.format(b, "", value{})) {
			r.check(dotnet.Refuse("sorting items that differ but compare as equal"))
		}
		return order
	})
}
