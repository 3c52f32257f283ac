// A stand-in for nccl-tests on machines without GPUs. It does a real all-reduce under real MPI,
// and prints nccl-tests' format with made-up bandwidths: about 900 GB/s, over P2P/MNNVL in a rack and GDRDMA across racks.
// Its faults:
//   slow, lagging            the gang reports about 90 or 810 GB/s
//   sockets                  a rank says that it fell back to sockets
//   no-gpudirect, no-mnnvl   the node's routes lack GDRDMA, or take the network inside its rack
//   wrong                    the all-reduce gives a wrong sum
//   crash, oom               a rank dies of a segmentation fault, or fills the pod's memory limit
//   hang                     a rank waits for ever, and ignores SIGTERM
#include <libgen.h>
#include <mpi.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

extern char **environ;

enum { HEALTHY_GBPS = 900, LAGGING_GBPS = 810, SLOW_GBPS = 90 };

struct options {
  unsigned long long first, last;
  int factor, gpus, iterations, cycles;
  const char *type;
};

// What a rank tells rank 0 about itself.
struct member {
  int pid, device;
  bool slow, lagging, wrong, sockets, no_gpudirect, no_mnnvl;
  char host[64], node[64], clique[64], env[2048];
};

static const char *variable(const char *name) {
  const char *value = getenv(name);
  return value ? value : "";
}

static _Noreturn void refuse(const char *what, const char *text) {
  fprintf(stderr, "standin: %s: %s\n", what, text);
  exit(64);
}

static unsigned long long number(const char *text) {
  char *end;
  unsigned long long value = strtoull(text, &end, 10);
  const char *units = "KMG", *unit = *end ? strchr(units, *end) : NULL;
  if (end == text || (*end && (!unit || end[1]))) refuse("not a number", text);
  return unit ? value << 10 * (unit - units + 1) : value;
}

static struct options parse(int argc, char **argv) {
  struct options o = {32 << 20, 32 << 20, 2, 1, 20, 1, "float"};
  for (int flag; (flag = getopt(argc, argv, "b:e:f:g:n:N:d:w:c:T:")) != -1;) {
    switch (flag) {
      case 'b': o.first = number(optarg); break;
      case 'e': o.last = number(optarg); break;
      case 'f': o.factor = number(optarg); break;
      case 'g': o.gpus = number(optarg); break;
      case 'n': o.iterations = number(optarg); break;
      case 'N': o.cycles = number(optarg); break;
      case 'd': o.type = optarg; break;
      case 'w': case 'c': case 'T': number(optarg); break;
      default: refuse("unknown flag", argv[optind - 1]);
    }
  }
  if (optind < argc) refuse("stray argument", argv[optind]);
  if (!o.first || o.first > o.last || o.factor < 2) refuse("bad sweep", "want 0 < -b <= -e and -f >= 2");
  if (o.gpus < 1 || o.iterations < 1 || o.cycles < 1) refuse("bad count", "-g, -n and -N must be positive");
  if (strcmp(o.type, "float") && strcmp(o.type, "uint8")) refuse("unknown type", o.type);
  return o;
}

// Leaves the line as it is if there is no such file.
static void read_line(const char *path, char *line, int size) {
  FILE *f = fopen(path, "r");
  if (!f) return;
  if (!fgets(line, size, f)) line[0] = 0;
  fclose(f);
}

// Looks for the word FAULT@NODE or FAULT@NODE:ATTEMPT in STANDIN_FAULTS and in the file /faults/CHECK.
static bool has_fault(const char *fault) {
  char path[256], file[1024] = "", words[4096], always[128], now[160];
  snprintf(path, sizeof path, "/faults/%s", variable("SEATRIAL_CHECK"));
  read_line(path, file, sizeof file);
  snprintf(words, sizeof words, "%s %s", variable("STANDIN_FAULTS"), file);
  snprintf(always, sizeof always, "%s@%s", fault, variable("SEATRIAL_NODE"));
  snprintf(now, sizeof now, "%s:%s", always, variable("SEATRIAL_ATTEMPT"));
  for (char *word = strtok(words, " \n"); word; word = strtok(NULL, " \n"))
    if (!strcmp(word, always) || !strcmp(word, now)) return true;
  return false;
}

static struct member describe(void) {
  struct member me = {
      .pid = getpid(), .device = atoi(variable("OMPI_COMM_WORLD_LOCAL_RANK")),
      .slow = has_fault("slow"), .lagging = has_fault("lagging"), .wrong = has_fault("wrong"),
      .sockets = has_fault("sockets"),
      .no_gpudirect = has_fault("no-gpudirect"), .no_mnnvl = has_fault("no-mnnvl") || !strcmp(variable("NCCL_MNNVL_ENABLE"), "0")};
  read_line("/sys/class/clique", me.clique, sizeof me.clique);
  gethostname(me.host, sizeof me.host - 1);
  snprintf(me.node, sizeof me.node, "%s", variable("SEATRIAL_NODE"));
  const char *shown[] = {"NCCL_", "UCX_", "PMIX_MCA_gds=", "SEATRIAL_CHECK_TIMEOUT=", NULL};
  for (char **pair = environ; *pair; pair++)
    for (const char **prefix = shown; *prefix; prefix++)
      if (!strncmp(*pair, *prefix, strlen(*prefix))) {
        size_t used = strlen(me.env);
        snprintf(me.env + used, sizeof me.env - used, " %s", *pair);
      }
  return me;
}

// MPI's blocking calls spin, and all ranks of all scenarios share a few cores.
static void await(MPI_Request *request) {
  for (int done = 0; MPI_Test(request, &done, MPI_STATUS_IGNORE), !done;) usleep(20000);
}

// Ends or stalls this rank if a fault says so. Its words leave the node out: naming it is the runner's job.
static void misbehave(void) {
  if (has_fault("crash")) {
    puts("standin: about to crash");
    signal(SIGSEGV, SIG_DFL);
    raise(SIGSEGV);
  }
  if (has_fault("oom")) {
    puts("standin: about to fill the memory");
    // Bounded, in case the pod has no memory limit.
    for (int mib = 0; mib < 2048; mib++) {
      volatile char *block = malloc(1 << 20);
      for (int at = 0; block && at < 1 << 20; at += 4096) block[at] = 1;
    }
    refuse("not killed", "the pod needs a memory limit");
  }
  if (has_fault("hang")) {
    signal(SIGTERM, SIG_IGN);
    puts("standin: about to hang");
    for (;;) pause();
  }
}

// The transport that NCCL would choose between two GPUs.
static const char *route(const struct member *from, const struct member *to) {
  bool p2p = strcmp(variable("NCCL_P2P_DISABLE"), "1"), shm = strcmp(variable("NCCL_SHM_DISABLE"), "1");
  if (!strcmp(from->node, to->node)) {
    if (p2p) return "via P2P/CUMEM";
    if (shm) return "via SHM/direct/direct";
  } else if (p2p && !strcmp(from->clique, to->clique) && !from->no_mnnvl && !to->no_mnnvl) {
    return "via P2P/MNNVL";
  }
  return from->sockets ? "[send] via NET/Socket/0" : from->no_gpudirect ? "[send] via NET/IB/0" : "[send] via NET/IB/0/GDRDMA";
}

static void print_library_log(const struct member *all, int size, int gpus) {
  for (int rank = 0; rank < size * gpus; rank++) {
    int next = (rank + 1) % (size * gpus);
    const struct member *m = &all[rank / gpus], *peer = &all[next / gpus];
    int device = m->device * gpus + rank % gpus;
    char info[128];
    snprintf(info, sizeof info, "%s:%d:%d [%d] NCCL INFO", m->host, m->pid, m->pid, device);
    if (!m->sockets)
      printf("%s NET/IB : Using [0]mlx5_0:1/IB [1]mlx5_1:1/IB [2]mlx5_2:1/IB [3]mlx5_3:1/IB [RO]; OOB eth0:10.78.0.1<0>\n", info);
    printf("%s Using network %s\n", info, m->sockets ? "Socket" : "IB");
    if (next != rank) printf("%s Channel 00/0 : %d[%d] -> %d[%d] %s\n", info, rank, device, next, peer->device * gpus + next % gpus, route(m, peer));
  }
}

static void print_header(const char *name, struct options o, const struct member *all, int size) {
  printf("# nccl-tests version 2.17.6 nccl-headers=22807 nccl-library=22807\n# Collective test starting: %s\n", name);
  printf("# nThread 1 nGpus %d minBytes %llu maxBytes %llu step: %d(factor) warmup iters: 1 iters: %d "
         "agg iters: 1 validation: 1 graph: 0\n#\n# Using devices\n", o.gpus, o.first, o.last, o.factor, o.iterations);
  for (int rank = 0; rank < size * o.gpus; rank++) {
    const struct member *m = &all[rank / o.gpus];
    int device = m->device * o.gpus + rank % o.gpus;
    printf("#  Rank %2d Group  0 Pid %6d on %10s device %2d [%04x:06:00] NVIDIA GB300\n", rank, m->pid, m->host, device, 8 + device);
  }
  for (int rank = 0; rank < size; rank++) printf("standin: rank %d on %s saw%s\n", rank, all[rank].node, all[rank].env);
  if (!strcmp(variable("NCCL_DEBUG"), "INFO")) print_library_log(all, size, o.gpus);
}

static void print_table(const char *name, struct options o, struct member worst, int ranks, int wrong) {
  bool reduces = !strcmp(name, "all_reduce_perf"), checks_in_place = strcmp(name, "alltoall_perf");
  double factor = (reduces ? 2.0 : 1.0) * (ranks - 1) / ranks, sum = 0;
  int rows = 0;
  puts("#\n#                                                              out-of-place                       in-place\n"
       "#       size         count      type   redop    root     time   algbw   busbw #wrong     time   algbw   busbw #wrong\n"
       "#        (B)    (elements)                               (us)  (GB/s)  (GB/s)            (us)  (GB/s)  (GB/s)");
  for (int cycle = 0; cycle < o.cycles; cycle++)
    for (unsigned long long bytes = o.first; bytes <= o.last; bytes *= o.factor, rows++) {
      double micros = 20 + bytes * factor / (worst.slow ? SLOW_GBPS : worst.lagging ? LAGGING_GBPS : HEALTHY_GBPS) / 1e3, algbw = bytes / micros / 1e3;
      char group[64];
      snprintf(group, sizeof group, "%7.1f  %6.2f  %6.2f", micros, algbw, algbw * factor);
      // Real corruption may hit a single size.
      printf("%12llu  %12llu  %8s  %6s  %6d  %s  %5d  %s  %5s\n", bytes, bytes / (strcmp(o.type, "float") ? 1 : 4), o.type,
             reduces ? "sum" : "none", -1, group, rows == 0 ? wrong : 0, group, checks_in_place ? "0" : "N/A");
      sum += algbw * factor;
    }
  printf("# Out of bounds values : %d %s\n# Avg bus bandwidth    : %g\n#\n# Collective test concluded: %s\n",
         wrong, wrong ? "FAILED" : "OK", sum / rows, name);
}

int main(int argc, char **argv) {
  setvbuf(stdout, NULL, _IOLBF, 0);
  struct options o = parse(argc, argv);
  char *name = strdup(basename(argv[0])), *suffix = strstr(name, "_mpi");
  if (suffix) *suffix = 0;

  int rank, size;
  MPI_Request request;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  struct member me = describe(), worst = {0}, *all = calloc(size, sizeof me);
  MPI_Iallgather(&me, sizeof me, MPI_BYTE, all, sizeof me, MPI_BYTE, MPI_COMM_WORLD, &request);
  await(&request);
  for (int i = 0; i < size; i++) {
    worst.slow |= all[i].slow;
    worst.lagging |= all[i].lagging;
  }
  if (rank == 0) print_header(name, o, all, size);
  if (me.device == 0) misbehave();

  int share = rank + 1 + me.wrong, total;
  MPI_Iallreduce(&share, &total, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
  await(&request);
  int wrong = total - size * (size + 1) / 2;
  if (rank == 0) print_table(name, o, worst, size * o.gpus, wrong);
  MPI_Finalize();
  return wrong != 0;
}
