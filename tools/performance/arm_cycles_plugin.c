/* QEMU (9.1 or later) plugin behind arm_cycles.py: counts the guest's instructions and writes
 * evenly spaced windows of the executed instruction stream. Single-threaded guests only.
 * Arguments: out=FILE, and to sample: from=N, every=N, length=N. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The few calls used from QEMU's plugin ABI; its header is not packaged. */
struct qemu_plugin_tb;
struct qemu_plugin_insn;
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t, void (*)(uint64_t, struct qemu_plugin_tb*));
void qemu_plugin_register_vcpu_tb_exec_cb(struct qemu_plugin_tb*, void (*)(unsigned, void*), int, void*);
void qemu_plugin_register_atexit_cb(uint64_t, void (*)(uint64_t, void*), void*);
size_t qemu_plugin_tb_n_insns(const struct qemu_plugin_tb*);
struct qemu_plugin_insn* qemu_plugin_tb_get_insn(const struct qemu_plugin_tb*, size_t);
size_t qemu_plugin_insn_data(const struct qemu_plugin_insn*, void*, size_t);
const char* qemu_plugin_insn_symbol(const struct qemu_plugin_insn*);

int qemu_plugin_version = 3;

struct block {
  const char* symbol;
  size_t count;
  uint32_t words[];
};

static FILE* out;
static uint64_t executed, next_window = UINT64_MAX, every, length, left;

static void on_execute(unsigned cpu, void* data) {
  const struct block* block = data;
  (void)cpu;
  executed += block->count;
  if (left == 0 && executed >= next_window) {
    left = length;
    next_window += every;
    fprintf(out, "\nwindow %s", block->symbol ? block->symbol : "?");
  }
  for (size_t i = 0; i < block->count && left > 0; ++i, --left) fprintf(out, " %08x", block->words[i]);
}

static void on_translate(uint64_t id, struct qemu_plugin_tb* tb) {
  size_t count = qemu_plugin_tb_n_insns(tb);
  struct block* block = malloc(sizeof *block + count * sizeof(uint32_t));
  (void)id;
  block->count = count;
  block->symbol = qemu_plugin_insn_symbol(qemu_plugin_tb_get_insn(tb, 0));
  for (size_t i = 0; i < count; ++i) qemu_plugin_insn_data(qemu_plugin_tb_get_insn(tb, i), &block->words[i], 4);
  qemu_plugin_register_vcpu_tb_exec_cb(tb, on_execute, 0, block);
}

static void on_exit_(uint64_t id, void* data) {
  (void)id, (void)data;
  fprintf(out, "\ntotal %" PRIu64 "\n", executed);
  fclose(out);
}

int qemu_plugin_install(uint64_t id, const void* info, int argc, char** argv) {
  (void)info;
  for (int i = 0; i < argc; ++i) {
    if (strncmp(argv[i], "out=", 4) == 0) out = fopen(argv[i] + 4, "w");
    sscanf(argv[i], "from=%" SCNu64, &next_window);
    sscanf(argv[i], "every=%" SCNu64, &every);
    sscanf(argv[i], "length=%" SCNu64, &length);
  }
  if (!out) return 1;
  qemu_plugin_register_vcpu_tb_trans_cb(id, on_translate);
  qemu_plugin_register_atexit_cb(id, on_exit_, NULL);
  return 0;
}
