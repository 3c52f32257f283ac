package fio

import (
	"strings"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
)

func cite(q *evidence.Quotation) {
	fields, disk := q.Fields, -1
	for i, text := range q.Texts {
		switch f := fields[i]; {
		case strings.HasPrefix(text, headingPrefix):
			disk = i
		case failure.MatchString(text) && q.Has(cause.DiskFault), unsupported.MatchString(text):
			q.Cite(i, disk)
		case f.Value == "" || strings.Trim(f.Value, "0.") == "":
		case f.Name == "error" && evidence.StartsWithDigit(f.Value):
			q.Cite(i, append(q.Around(i, "jobname"), disk)...)
		case f.Name == "bw_bytes", f.Name == "iops", f.Name == "99.000000":
			citeSpeed(q, i, disk)
		}
	}
}

var metricOfField = map[string]string{"bw_bytes": "MBps", "iops": "IOPS", "99.000000": "P99Ms"}

func citeSpeed(q *evidence.Quotation, line, disk int) {
	fields, job := q.Fields, q.Around(line, "jobname")
	for object := fields[line].Object; object >= 0 && job != nil; object = fields[object].Object {
		prefix := map[string]string{"read": "diskRead", "write": "diskWrite"}[fields[object].Name]
		if prefix != "" && fields[job[0]].Value != VerifyJob && q.Missed(prefix+metricOfField[fields[line].Name]) {
			q.Cite(line, object, job[0], disk)
		}
	}
}
