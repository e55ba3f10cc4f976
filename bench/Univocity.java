import com.univocity.parsers.common.AbstractParser;
import com.univocity.parsers.csv.CsvParser;
import com.univocity.parsers.csv.CsvParserSettings;
import com.univocity.parsers.fixed.FixedWidthFields;
import com.univocity.parsers.fixed.FixedWidthParser;
import com.univocity.parsers.fixed.FixedWidthParserSettings;
import java.io.FileDescriptor;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;

/** Writes the XML of flat.go's orders. The arguments are the root, the file, the columns and their widths. */
public class Univocity {
    public static void main(String[] args) throws IOException {
        String[] columns = args[2].split(" ");
        String[] open = tags(columns, "<%s>"), close = tags(columns, "</%s>"), empty = tags(columns, "<%s/>");
        String start = "<" + args[0] + "><Order>", end = "</Order></" + args[0] + ">";
        AbstractParser<?> parser = args[0].equals("Delimited") ? delimited() : positional(args[3]);
        parser.beginParsing(new FileInputStream(args[1]), StandardCharsets.UTF_8);
        StringBuilder xml = new StringBuilder();
        try (OutputStream out = new FileOutputStream(FileDescriptor.out)) {
            for (String[] row; (row = parser.parseNext()) != null; ) {
                xml.append(start);
                for (int i = 0; i < columns.length; i++) {
                    if (row[i] == null) {
                        xml.append(empty[i]);
                    } else {
                        xml.append(open[i]).append(row[i].replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")).append(close[i]);
                    }
                }
                if (xml.append(end).length() >= 64 << 10) {
                    out.write(xml.toString().getBytes(StandardCharsets.UTF_8));
                    xml.setLength(0);
                }
            }
            out.write(xml.toString().getBytes(StandardCharsets.UTF_8));
        }
    }

    static String[] tags(String[] columns, String format) {
        return Arrays.stream(columns).map(format::formatted).toArray(String[]::new);
    }

    static CsvParser delimited() {
        CsvParserSettings settings = new CsvParserSettings();
        settings.getFormat().setLineSeparator("\r\n");
        settings.setReadInputOnSeparateThread(false); // which takes less CPU time
        return new CsvParser(settings);
    }

    static FixedWidthParser positional(String widths) {
        FixedWidthFields fields = new FixedWidthFields(Arrays.stream(widths.split(" ")).mapToInt(Integer::parseInt).toArray());
        FixedWidthParserSettings settings = new FixedWidthParserSettings(fields);
        settings.getFormat().setLineSeparator("\r\n");
        settings.setRecordEndsOnNewline(true);
        settings.setReadInputOnSeparateThread(false);
        return new FixedWidthParser(settings);
    }
}
