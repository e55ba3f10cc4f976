package sqldb

import (
	"encoding/base64"
	"fmt"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/postroom-io/postroom/internal/datatype"
	"github.com/postroom-io/postroom/internal/wording"
)

// null is typed for binary, to which SQL Server does not convert the text that a plain NULL is sent as.
func (k kind) null() any {
	if k == kindBinary {
		return []byte(nil)
	}
	return nil
}

// boundType is the type of what bind returns.
func (k kind) boundType() reflect.Type {
	switch k {
	case kindBoolean:
		return reflect.TypeFor[bool]()
	case kindInteger, kindBits:
		return reflect.TypeFor[int64]()
	case kindFloat, kindDouble:
		return reflect.TypeFor[float64]()
	case kindDate, kindDateTime, kindZonedTime:
		return reflect.TypeFor[time.Time]()
	case kindBinary:
		return reflect.TypeFor[[]byte]()
	}
	return reflect.TypeFor[string]()
}

// bind turns the text of a node into a driver's value. Decimals stay text, which loses no digit.
func (k kind) bind(text string) (any, error) {
	if k == kindText || k == kindCLR {
		return text, nil
	}
	text = datatype.Trim(text)
	if text == "" && k != kindBinary { // which a database may take for 0, or for a day in 1900
		return nil, refusef("an empty value is not a valid %s; for NULL, leave the node out or give it xsi:nil", k.xsd())
	}
	value, valid := k.parse(text)
	if !valid {
		return nil, refusef("%s is not a valid %s", wording.Quote(text), k.xsd())
	}
	return value, nil
}

func (k kind) parse(text string) (value any, valid bool) {
	var err error
	switch k {
	case kindBoolean:
		value, err = strconv.ParseBool(text)
	case kindInteger, kindBits:
		return parseInteger(text)
	case kindFloat:
		value, err = strconv.ParseFloat(text, 32)
	case kindDouble:
		value, err = strconv.ParseFloat(text, 64)
	case kindDate, kindDateTime, kindZonedTime:
		return k.parseTime(text)
	case kindDuration:
		return parseDuration(text)
	case kindBinary:
		value, err = base64.StdEncoding.AppendDecode([]byte{}, []byte(strings.Join(strings.Fields(text), "")))
	default:
		value = text
	}
	return value, err == nil
}

// parseInteger also takes true and false, since MySQL's boolean is a small integer.
func parseInteger(text string) (value any, valid bool) {
	switch text {
	case "true":
		return int64(1), true
	case "false":
		return int64(0), true
	}
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return n, true
	}
	n, err := strconv.ParseUint(text, 10, 64)
	return n, err == nil
}

// parseTime takes a time with no zone to be in UTC, as WCF-SQL does. A date is the one written, in whatever zone.
func (k kind) parseTime(text string) (value any, valid bool) {
	if text == "infinity" || text == "-infinity" || strings.HasPrefix(text, "0000-00-00") { // as PostgreSQL and MySQL have them
		return strings.TrimSuffix(text, "T00:00:00Z"), true
	}
	text = strings.Replace(text, " ", "T", 1)
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", time.DateOnly, "2006-01-02Z07:00"} {
		switch t, err := time.Parse(layout, text); {
		case err != nil:
		case k == kindDate:
			return midnight(t), true
		case k == kindDateTime:
			return t.UTC(), true
		default:
			return t, true
		}
	}
	return nil, false
}

var durationPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(-?)P(?:(\d{1,3})D)?(?:T((?:\d+H)?(?:\d+M)?(?:[\d.]+S)?))?$`)
})

// parseDuration gives hours, minutes and seconds. It leaves a time that is written so to the database.
func parseDuration(text string) (value any, valid bool) {
	parts := durationPattern().FindStringSubmatch(text)
	if parts == nil {
		return text, strings.Contains(text, ":")
	}
	days, _ := strconv.Atoi(parts[2]) // 0 where there are none
	d, err := time.ParseDuration(strconv.Itoa(days*24) + "h" + strings.ToLower(parts[3]))
	clock := fmt.Sprintf("%s%02d:%s", parts[1], d/time.Hour, time.Time{}.Add(d%time.Hour).Format("04:05.9999999"))
	return clock, err == nil && parts[2]+parts[3] != ""
}
