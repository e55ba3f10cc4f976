package flat

import (
	"errors"
	"time"

	"github.com/postroom-io/postroom/internal/datatype"
	"github.com/postroom-io/postroom/internal/dotnet"
)

// isoLayouts are XSD's forms, without their zones, in the notation of package time.
var isoLayouts = map[datatype.Type]string{
	datatype.Date: "2006-01-02", datatype.DateTime: "2006-01-02T15:04:05.9999999", datatype.Time: "15:04:05.9999999",
}

func checkDateFormat(format string) (err error) {
	if format != "" {
		_, err = dotnet.FormatDateTime(dotnet.Local(time.Unix(0, 0).UTC()), format, dotnet.Invariant, time.UTC)
	}
	return err
}

// appendISODate converts text in a field's format. A time that has a zone becomes UTC.
func appendISODate(dst []byte, n *node, text []byte) ([]byte, error) {
	styles := dotnet.LeadingWhite | dotnet.TrailingWhite
	if n.simple.Builtin != datatype.Date { // a date stays the day that was written
		styles |= dotnet.AdjustToUniversal
	}
	date, err := dotnet.ParseExact(string(text), n.dateFormat, dotnet.Invariant, styles, time.Now().UTC())
	if err != nil {
		return dst, err
	}
	if dst = date.Clock().AppendFormat(dst, isoLayouts[n.simple.Builtin]); date.Kind() == dotnet.KindUTC {
		dst = append(dst, 'Z')
	}
	return dst, nil
}

// formatDate writes any of XSD's three forms in a field's format, with the clock reading that it has.
func formatDate(n *node, text []byte) (string, error) {
	iso := string(datatype.Trim(text))
	for _, kind := range []datatype.Type{datatype.Date, datatype.DateTime, datatype.Time} {
		if kind == datatype.Time && n.simple.Builtin != kind {
			break
		}
		for _, zone := range []string{"", "Z07:00"} {
			at, err := time.ParseInLocation(isoLayouts[kind]+zone, iso, time.UTC)
			if err != nil {
				continue
			}
			if at.Year() == 0 {
				at = at.AddDate(2000, 0, 0)
			}
			date := dotnet.Local(at)
			if zone == "" {
				date = date.WithKind(dotnet.KindUnspecified)
			}
			return dotnet.FormatDateTime(date, n.dateFormat, dotnet.Invariant, at.Location())
		}
	}
	return "", errors.New("it is not " + n.simple.Builtin.Form())
}
