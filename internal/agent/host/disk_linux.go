package host

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/seatrial/seatrial/internal/evidence/fio"
)

// notLocal names, by their magic numbers, the file systems whose speed and errors are not those of a node's own disk.
var notLocal = map[uint32]string{
	unix.TMPFS_MAGIC: "memory", unix.RAMFS_MAGIC: "memory", unix.HUGETLBFS_MAGIC: "memory",
	unix.NFS_SUPER_MAGIC: "NFS", unix.CIFS_SUPER_MAGIC: "SMB", unix.SMB2_SUPER_MAGIC: "SMB", unix.CEPH_SUPER_MAGIC: "CephFS",
	unix.FUSE_SUPER_MAGIC: "FUSE", 0x0bd00bd0: "Lustre", 0x47504653: "GPFS", 0x18031977: "WEKA", 0x19830326: "BeeGFS",
}

const mountAnother = "give the volume scratch a folder on a local disk"

func testDisk(sys, folder string, l load, out io.Writer) error {
	program, err := exec.LookPath("fio")
	if err != nil {
		return unfitf("the image has no fio on its PATH; the check's own image, ghcr.io/kastenhq/kubestr, has it")
	}
	if err := fitForScratch(folder, l.bytes); err != nil {
		return err
	}
	fmt.Fprintln(out, fio.Heading(diskOf(sys, folder)))
	file, err := scratchFile(folder, l.bytes)
	switch {
	case errors.Is(err, unix.EIO):
		return err
	case errors.Is(err, unix.EINVAL):
		return unfitf("%s does not take direct I/O; %s", folder, mountAnother)
	case err != nil:
		return unfitf("%w; %s that the pod can write to", err, mountAnother)
	}
	defer file.Close()
	cmd := exec.Command(program, fioArgs(l)...)
	cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = out, out, []*os.File{file}
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("fio failed: %w", err)
	}
	return nil
}

func fitForScratch(folder string, bytes int64) error {
	resolved, err := filepath.EvalSymlinks(folder)
	if err != nil {
		return unfitf("%w; %s", err, mountAnother)
	}
	if info, err := os.Stat(resolved); err != nil || !info.IsDir() || strings.HasPrefix(resolved+"/", "/dev/") {
		return unfitf("%s is a device or a file, and the check writes only to a new file of its own; %s", folder, mountAnother)
	}
	var volume unix.Statfs_t
	if err := unix.Statfs(resolved, &volume); err != nil {
		return fmt.Errorf("examining %s: %w", folder, err)
	}
	if kind, found := notLocal[uint32(volume.Type)]; found {
		return unfitf("%s is in %s, not on a local disk; %s, or skip the check", folder, kind, mountAnother)
	}
	// A full disk would make the kubelet evict pods.
	if free := volume.Bavail * uint64(volume.Bsize); free/2 < uint64(bytes) {
		return unfitf("%s has %d MiB free, and needs twice the size of %d MiB; free some space, or lower size", folder, free/mebibyte, bytes/mebibyte)
	}
	return nil
}

// diskOf names the disk, RAID or logical volume that holds a folder. Some file systems, such as btrfs, do not tell.
func diskOf(sys, folder string) (name, serial, model string) {
	var stat unix.Stat_t
	_ = unix.Stat(folder, &stat) // there is no device 0:0
	device, err := filepath.EvalSymlinks(filepath.Join(sys, fmt.Sprintf("dev/block/%d:%d", unix.Major(stat.Dev), unix.Minor(stat.Dev))))
	if err != nil {
		return filepath.Base(folder), "", ""
	}
	if readText(device, "partition") != "" {
		device = filepath.Dir(device)
	}
	return filepath.Base(device), readText(device, "device/serial"), modelOf(device)
}

// modelOf takes a RAID or a logical volume for its first disk.
func modelOf(device string) string {
	if members, _ := os.ReadDir(filepath.Join(device, "slaves")); len(members) > 0 {
		member, _ := filepath.EvalSymlinks(filepath.Join(device, "slaves", members[0].Name()))
		return modelOf(member)
	}
	if readText(device, "partition") != "" {
		device = filepath.Dir(device)
	}
	return readText(device, "device/model")
}

// scratchFile returns a file that has no name, so that the kernel frees it however the check ends.
func scratchFile(folder string, bytes int64) (*os.File, error) {
	name := filepath.Join(folder, "seatrial-"+rand.Text())
	file, err := os.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_EXCL|unix.O_DIRECT, 0o600)
	removed := os.Remove(name) // a refusal of O_DIRECT leaves the file too
	if err != nil {
		return nil, err
	}
	if err := errors.Join(removed, file.Truncate(bytes)); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// fioArgs gives fio the file by its descriptor. It sees no path of the user's, in which it would expand : and $.
func fioArgs(l load) []string {
	args := []string{
		"--output-format=json", "--filename=/proc/self/fd/3", "--allow_file_create=0", fmt.Sprint("--size=", l.bytes),
		"--direct=1", "--ioengine=libaio", "--thread", "--group_reporting", "--exitall_on_error",
		// This job comes first, since blocks that were never written are read without the disk.
		"--name=" + fio.VerifyJob, "--rw=write", "--bs=1M", "--iodepth=16", "--verify=crc32c", "--verify_fatal=1", "--verify_state_save=0",
	}
	const sequential, random = "--bs=1M --iodepth=32", "--bs=4k --iodepth=64 --numjobs=4 --norandommap --randrepeat=0"
	// Reads come before writes, after which an SSD is busy for a while.
	for _, job := range [][2]string{{"read", sequential}, {"randread", random}, {"write", sequential}, {"randwrite", random}} {
		args = append(args, strings.Fields(fmt.Sprintf("--name=%s --stonewall --rw=%[1]s %s --time_based --runtime=%.0f", job[0], job[1], l.duration.Seconds()))...)
	}
	return args
}
