// Package builtin is the one list of the transports and stages that postroom.yaml can name.
package builtin

import (
	"github.com/postroom-io/postroom/internal/adapter/amqp"
	"github.com/postroom-io/postroom/internal/adapter/discard"
	"github.com/postroom-io/postroom/internal/adapter/file"
	"github.com/postroom-io/postroom/internal/adapter/httpx"
	"github.com/postroom-io/postroom/internal/adapter/sftp"
	"github.com/postroom-io/postroom/internal/adapter/smtp"
	"github.com/postroom-io/postroom/internal/adapter/sqldb"
	"github.com/postroom-io/postroom/internal/check/control"
	"github.com/postroom-io/postroom/internal/check/unique"
	"github.com/postroom-io/postroom/internal/codec/command"
	"github.com/postroom-io/postroom/internal/codec/gzip"
	"github.com/postroom-io/postroom/internal/codec/zip"
	"github.com/postroom-io/postroom/internal/config"
	"github.com/postroom-io/postroom/internal/format/flat"
	"github.com/postroom-io/postroom/internal/format/json"
)

// Parts gives each its key and its settings. The contracts that the settings
// implement decide where in the file the key may stand.
var Parts = config.Parts{
	config.NewPart("file", "A folder on a local disk or a mounted share.", new(file.ReceiveConfig), new(file.SendConfig)),
	config.NewPart("http", "Posts over HTTP.", new(httpx.ReceiveConfig), new(httpx.SendConfig)),
	config.NewPart("sftp", "A folder on an SFTP server.", new(sftp.ReceiveConfig), new(sftp.SendConfig)),
	config.NewPart("sql", "A SQL Server, PostgreSQL or MySQL database.", new(sqldb.ReceiveConfig), new(sqldb.SendConfig)),
	config.NewPart("smtp", "Mail.", new(smtp.Config)),
	config.NewPart("amqp", "A queue on a broker that speaks AMQP 1.0.", new(amqp.ReceiveConfig), new(amqp.SendConfig)),
	config.NewPart("discard", "Count messages as delivered, and send them nowhere.", new(discard.Config)),

	config.NewPart("gzip", "The gzip format.", new(gzip.Codec)),
	config.NewPart("zip", "A zip archive.", new(zip.Decoder), new(zip.Encoder)),
	config.NewPart("command", "An external program, which reads the body and writes the result.", new(command.Command)),

	config.NewPart("flat", "Delimited or positional text, as a BizTalk flat-file schema describes it.", new(flat.ReadSettings), new(flat.WriteSettings)),
	config.NewPart("json", "JSON. In decode and encode, with BizTalk's conventions.", new(json.ReadSettings), new(json.WriteSettings), new(json.DecoderSettings), new(json.EncoderSettings)),

	config.NewPart("control", "Compare an envelope's count and totals with its documents.", new(control.Settings)),
	config.NewPart("unique", "Suspend an interchange that has been published before.", new(unique.Settings)),
}
