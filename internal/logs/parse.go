package logs

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strconv"
	"strings"
)

var (
	klogHeader = regexp.MustCompile(`^([IWEF])\d{4} (\d\d:\d\d:\d\d)\.\d+ +\d+ [^ \]]+:\d+\] `)
	callerWord = regexp.MustCompile(`^\S+\.go:\d+$`)
)

// parseJSON reads zap's production format, and log/slog's.
func parseJSON(line string) *entry {
	fields, ok := parseObject(line)
	if !ok {
		return nil
	}
	e := &entry{level: levelInfo}
	var rest []field
	var hasLevel, hasMessage bool
	for _, f := range fields {
		switch {
		case (f.key == "level" || f.key == "severity") && !hasLevel:
			e.level, _ = parseLevel(f.value)
			hasLevel = true
		case (f.key == "msg" || f.key == "message") && !hasMessage:
			e.message, hasMessage = f.value, true
		case (f.key == "ts" || f.key == "time" || f.key == "timestamp") && e.clock == "":
			e.readTime(f.value)
		default:
			rest = append(rest, f)
		}
	}
	if !hasMessage || !hasLevel && e.clock == "" {
		return nil
	}
	e.adopt(rest)
	// klog's JSON format marks an error by nothing else.
	if !hasLevel && e.err != "" {
		e.level = levelError
	}
	return e
}

// parseObject returns the members of a JSON object in their order. Loggers repeat keys.
func parseObject(text string) ([]field, bool) {
	if !strings.HasPrefix(text, "{") || !json.Valid([]byte(text)) {
		return nil, false
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	// No step can fail, as the text is valid.
	_, _ = decoder.Token()
	var fields []field
	for decoder.More() {
		key, _ := decoder.Token()
		var raw json.RawMessage
		_ = decoder.Decode(&raw)
		f := field{key: key.(string)}
		if raw[0] != '"' || json.Unmarshal(raw, &f.value) != nil {
			var compact bytes.Buffer
			_ = json.Compact(&compact, raw)
			f.value = compact.String()
		}
		fields = append(fields, f)
	}
	return fields, true
}

// parseConsole reads zap's development format: time, level, perhaps logger and caller, message, perhaps fields.
func parseConsole(line string) *entry {
	columns := strings.Split(line, "\t")
	if len(columns) < 3 {
		return nil
	}
	level, isLevel := parseLevel(columns[1])
	e := &entry{level: level}
	if !isLevel || !e.readTime(columns[0]) {
		return nil
	}
	columns = columns[2:]
	fields, hasFields := parseObject(columns[len(columns)-1])
	if hasFields && len(columns) > 1 {
		columns = columns[:len(columns)-1]
	} else {
		fields = nil
	}
	if len(columns) > 1 && !callerWord.MatchString(columns[0]) {
		e.logger, columns = columns[0], columns[1:]
	}
	if len(columns) > 1 && callerWord.MatchString(columns[0]) {
		columns = columns[1:]
	}
	e.message = strings.Join(columns, " ")
	e.adopt(fields)
	return e
}

// parseKlog reads klog's text format, structured or not.
func parseKlog(line string) *entry {
	header := klogHeader.FindStringSubmatch(line)
	if header == nil {
		return nil
	}
	levels := map[string]level{"I": levelInfo, "W": levelWarn, "E": levelError, "F": levelError}
	e := &entry{clock: header[2], level: levels[header[1]], message: line[len(header[0]):]}
	if !strings.HasPrefix(e.message, `"`) {
		return e
	}
	message, rest := cutValue(e.message)
	var fields []field
	for rest != "" {
		key, after, found := strings.Cut(rest, "=")
		if !found {
			return e
		}
		f := field{key: key}
		f.value, rest = cutValue(after)
		fields = append(fields, f)
	}
	e.message = message
	e.adopt(fields)
	return e
}

// cutValue splits off a quoted string, a JSON value or a word.
func cutValue(text string) (value, rest string) {
	if quoted, err := strconv.QuotedPrefix(text); err == nil {
		value, _ = strconv.Unquote(quoted)
		return value, strings.TrimLeft(text[len(quoted):], " ")
	}
	if strings.HasPrefix(text, "{") || strings.HasPrefix(text, "[") {
		var raw json.RawMessage
		if json.NewDecoder(strings.NewReader(text)).Decode(&raw) == nil {
			return string(raw), strings.TrimLeft(text[len(raw):], " ")
		}
	}
	value, rest, _ = strings.Cut(text, " ")
	return value, rest
}
