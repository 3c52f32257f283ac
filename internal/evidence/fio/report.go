package fio

import (
	"cmp"

	"github.com/seatrial/seatrial/internal/evidence/cause"
)

type report struct {
	Version string `json:"fio version"`
	Jobs    []job  `json:"jobs"`
	Disks   []struct {
		Name string `json:"name"`
	} `json:"disk_util"`
}

type job struct {
	Name  string    `json:"jobname"`
	Group int       `json:"groupid"`
	Error *int      `json:"error"`
	Read  direction `json:"read"`
	Write direction `json:"write"`
}

type direction struct {
	Bytes          float64 `json:"io_bytes"`
	BytesPerSecond float64 `json:"bw_bytes"`
	KiBPerSecond   float64 `json:"bw"`
	IOPS           float64 `json:"iops"`
	// The percentiles are of the total latency with lat_percentiles=1, and otherwise of the completion's.
	Completion latency `json:"clat_ns"`
	Total      latency `json:"lat_ns"`
}

type latency struct {
	Percentile struct {
		P99 float64 `json:"99.000000"`
	} `json:"percentile"`
}

func (d direction) bytesPerSecond() float64 { return cmp.Or(d.BytesPerSecond, d.KiBPerSecond*1024) }

func (d direction) p99() float64 { return cmp.Or(d.Total.Percentile.P99, d.Completion.Percentile.P99) }

type errno struct {
	code    cause.Code
	meaning string
}

// errnos has Linux's numbers. The block layer's are those of blk_errors in block/blk-core.c.
var errnos = map[int]errno{
	5:   {cause.DiskFault, "an I/O error"},
	6:   {cause.DiskFault, "the disk is gone"},
	19:  {cause.DiskFault, "the disk is offline"},
	61:  {cause.DiskFault, "a medium error"},
	67:  {cause.DiskFault, "a transport error"},
	84:  {cause.DiskFault, "the data that was read is not what was written"},
	110: {cause.DiskFault, "the disk timed out"},
	121: {cause.DiskFault, "a critical target error"},

	1:   {cause.CannotApply, "the pod may not do this I/O; check its securityContext"},
	2:   {cause.CannotApply, "the file or its folder does not exist"},
	11:  {cause.CannotApply, "the node has no asynchronous I/O to spare; raise fs.aio-max-nr"},
	13:  {cause.CannotApply, "the pod's user may not use the file; check its securityContext"},
	22:  {cause.CannotApply, "the volume does not take direct I/O of this size; mount another"},
	28:  {cause.CannotApply, "the volume is full; free some space, or lower size"},
	38:  {cause.CannotApply, "the kernel lacks fio's I/O engine"},
	122: {cause.CannotApply, "the volume's quota is used up; raise it, or lower size"},
}
