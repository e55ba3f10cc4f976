package amqp

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/Azure/go-amqp"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/datatype"
	"github.com/postroom-io/postroom/internal/message"
)

// Postroom's own application properties.
const (
	messageIDKey = "PostroomMessageId"
	hopsKey      = "PostroomHops"
)

// carried is a property that travels as an application property.
type carried struct {
	// Key is the name that it is sent under. It is also received under FullName.
	Key, FullName string
	message.Definition
}

func (c carried) isSystem() bool { return message.IsSystem(c.Name.Namespace()) }

// resolveCarried returns the listed properties, or else all of the user's own.
func resolveCarried(listed *[]string, setup adapter.Setup, problems *adapter.Problems) (all []carried) {
	if listed == nil {
		for _, d := range setup.Declared() {
			key := d.Name.Local()
			if name, err := setup.Property(key); err != nil || name != d.Name {
				key = d.Name.String() // several schemas have that short name
			}
			all = append(all, carried{key, d.Name.String(), d})
		}
		return all
	}
	for _, key := range *listed {
		if d, err := setup.Definition(key); err != nil {
			problems.Errorf("properties", "%v", err)
		} else {
			all = append(all, carried{key, d.Name.String(), d})
		}
	}
	return all
}

// sets reports whether a sender can give a property its value.
func (c *ReceiveConfig) sets(name message.Name) bool {
	return name.Namespace() == message.AMQPNamespace || slices.ContainsFunc(c.Carried, func(p carried) bool { return p.Name == name })
}

// valueOf gives a property the AMQP type that a broker's filters can compare. Decimals
// and times stay text, as AMQP's types would lose digits or the zone.
func valueOf(p message.Property) any {
	switch value, valid := p.Type.ParseString(p.Value); {
	case !valid:
	case p.Type == datatype.Boolean:
		return value.Bool()
	case p.Type == datatype.Float || p.Type == datatype.Double:
		if number, err := strconv.ParseFloat(p.Value, 64); err == nil {
			return number
		}
	case p.Type.Numeric() && p.Type != datatype.Decimal:
		if number, err := strconv.ParseInt(p.Value, 10, 64); err == nil {
			return number
		}
	}
	return p.Value
}

// textOf spells an AMQP value for a property of that type, and reports whether it is one.
func textOf(value any, t datatype.Type) (text string, valid bool) {
	switch v := value.(type) {
	case string:
		text = v
	case bool, int8, int16, int32, int64, uint8, uint16, uint32, uint64, amqp.Symbol, amqp.UUID:
		text = fmt.Sprint(v)
	case float32:
		text = floatText(float64(v), 32)
	case float64:
		text = floatText(v, 64)
	case time.Time:
		if text = v.UTC().Format(time.RFC3339Nano); t == datatype.Date {
			text = v.UTC().Format(time.DateOnly)
		}
	case []byte:
		switch t {
		case datatype.Base64Binary:
			text = base64.StdEncoding.EncodeToString(v)
		case datatype.HexBinary:
			text = hex.EncodeToString(v)
		default:
			text = string(v)
		}
	default:
		return fmt.Sprint(v), false
	}
	if t != datatype.String {
		text = datatype.Trim(text)
	}
	return text, utf8.ValidString(text) && !strings.Contains(text, "\x00") && t.ValidString(text)
}

func floatText(number float64, bits int) string {
	if math.IsInf(number, 0) {
		return strings.NewReplacer("+", "", "Inf", "INF").Replace(fmt.Sprint(number))
	}
	return strconv.FormatFloat(number, 'f', -1, bits)
}
