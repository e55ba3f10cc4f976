package dotnet

import "strings"

// formatToken splits the first token off a custom number format. Its kind is one of 0 # . , ; E, or the quote for
// text that is only copied.
func formatToken(format string) (kind byte, text, rest string) {
	switch ch := format[0]; ch {
	case '0', '#', '.', ',', ';', '%':
		return ch, format[:1], format[1:]
	case '\'', '"':
		text, rest, _ = strings.Cut(format[1:], format[:1])
		return '\'', text, rest
	case '\\':
		_, size := FirstUnit(format[1:])
		return '\'', format[1 : 1+size], format[1+size:]
	case 'E', 'e':
		zeros := format[1:]
		if zeros != "" && (zeros[0] == '+' || zeros[0] == '-') {
			zeros = zeros[1:]
		}
		if rest = strings.TrimLeft(zeros, "0"); rest != zeros {
			return 'E', format[:len(format)-len(rest)], rest
		}
	}
	return '\'', format[:1], format[1:]
}

// section finds the part of a format for positive numbers (0), negative ones (1) or zero (2), if it has its own.
func section(format string, index int) (part string, found bool) {
	start := 0
	for rest := format; rest != ""; {
		var kind byte
		if kind, _, rest = formatToken(rest); kind != ';' {
			continue
		}
		end := len(format) - len(rest)
		if index--; index < 0 {
			return format[start : end-1], end-1 > start
		}
		start = end
	}
	return format[start:], index == 0 && start < len(format)
}

// layout is what one section asks for. Places count the 0 and # placeholders.
type layout struct {
	places, beforePoint int
	firstZero, lastZero int // the range of places that are always written
	scale               int // the power of ten that % and trailing commas apply
	grouped             bool
	exponents           int
	afterExponent       bool // more than text follows an exponent
}

func layoutOf(part string) layout {
	l := layout{beforePoint: -1, firstZero: -1}
	commaAt, commas := -1, 0
	for part != "" {
		var kind byte
		kind, _, part = formatToken(part)
		l.afterExponent = l.afterExponent || l.exponents > 0 && kind != '\''
		switch kind {
		case '0':
			if l.firstZero < 0 {
				l.firstZero = l.places
			}
			l.places++
			l.lastZero = l.places
		case '#':
			l.places++
		case '.':
			if l.beforePoint < 0 {
				l.beforePoint = l.places
			}
		case ',':
			if l.places > 0 && l.beforePoint < 0 {
				if commaAt != l.places {
					l.grouped, commaAt, commas = commaAt >= 0, l.places, 0
				}
				commas++
			}
		case '%':
			l.scale += 2
		case 'E':
			l.exponents++
		}
	}
	if l.beforePoint < 0 {
		l.beforePoint = l.places
	}
	if commaAt == l.beforePoint {
		l.scale -= 3 * commas
	} else if commaAt >= 0 {
		l.grouped = true
	}
	return l
}

func formatCustom(n digits, format string, c *Culture) (string, error) {
	part, _ := section(format, 0)
	if own, found := section(format, 1); found && n.negative {
		part, n.negative = own, false
	}
	l := layoutOf(part)
	if n.point += l.scale; l.exponents > 0 {
		n = n.round(l.places)
	} else {
		n = n.round(n.point + l.places - l.beforePoint)
	}
	if len(n.d) == 0 {
		var found bool
		if part, found = section(format, 2); !found {
			part, _ = section(format, 0)
		}
		l = layoutOf(part)
	}
	if l.grouped && c.groupSeparator == "" {
		return "", c.lacks("grouping digits")
	}
	if l.exponents > 0 && (l.afterExponent || l.firstZero != 0 || l.beforePoint == 0) || strings.Contains(part, "‰") {
		return "", Refuse("the number format %q", format)
	}
	return string(l.write(n.sign(make([]byte, 0, 32)), n, part, c)), nil
}

func (l layout) write(b []byte, n digits, part string, c *Culture) []byte {
	exponent := 0
	if l.exponents > 0 && len(n.d) > 0 {
		exponent, n.point = n.point-l.beforePoint, l.beforePoint
	}
	// A position counts down to 1 for the units, and is 0 for the tenths.
	highest, lowest := max(n.point, 0), min(n.point-len(n.d)+1, 1)
	if len(n.d) == 0 {
		highest, lowest = 0, 1
	}
	if l.firstZero >= 0 {
		highest, lowest = max(highest, l.beforePoint-l.firstZero), min(lowest, l.beforePoint-l.lastZero+1)
	}
	position := max(highest, l.beforePoint)
	digit := func() {
		if position <= highest && position >= lowest {
			b = append(b, n.at(n.point-position))
			if l.grouped && position > 1 && position%3 == 1 {
				b = append(b, c.groupSeparator...)
			}
		}
		position--
	}
	for pointSeen := false; part != ""; {
		kind, text, rest := formatToken(part)
		part = rest
		for position > l.beforePoint && (kind == '0' || kind == '#' || kind == '.') {
			digit() // digits that have no placeholder go before the first
		}
		switch kind {
		case '0', '#':
			digit()
		case '.':
			if !pointSeen && lowest < 1 {
				b = append(b, c.decimalPoint...)
			}
			pointSeen = true
		case 'E':
			b = appendExponent(b, text[0], exponent, text[1] == '+', min(strings.Count(text, "0"), 10))
		case '\'', '%':
			b = append(b, text...)
		}
	}
	return b
}
