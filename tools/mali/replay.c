// Gives recorded launches to Panfrost, which compiles them and describes each job on stderr. Built for arm64, and run
// under qemu and Mesa's drm-shim. It takes a command a line from stdin, and ends each answer with "@done ERROR".

#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <dlfcn.h>
#include <linux/ioctl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { kSlots = 1 << 16 };
static void* slots[kSlots];  // Programs and memory objects, numbered by the caller.
static cl_device_id device;
static cl_context context;
static cl_command_queue queue;
static cl_kernel kernel;

/// Says where each range of GPU addresses lies in the shim's memory file. Before the G610 the two are equal.
int ioctl(int descriptor, unsigned long request, ...) {
  struct Bind {
    uint32_t vm, flags, stride, count;
    char* operations;
  };
  struct Operation {
    uint32_t flags, handle;
    uint64_t offset, address, size;
  };
  struct Place {
    uint32_t handle, unused;
    uint64_t offset;
  };
  va_list rest;
  va_start(rest, request);
  struct Bind* bind = va_arg(rest, void*);
  va_end(rest);
  int (*shim)(int, unsigned long, ...) = dlsym(RTLD_NEXT, "ioctl");
  const int result = shim(descriptor, request, bind);
  // DRM_IOCTL_SYNCOBJ_HANDLE_TO_FD, for which the shim gives no descriptor. Rusticl would abort at its first fence.
  if (_IOC_TYPE(request) == 'd' && _IOC_NR(request) == 0xc1) ((int*)bind)[2] = dup(0);
  if (request != _IOWR('d', 0x43, struct Bind)) return result;  // DRM_IOCTL_PANTHOR_VM_BIND
  for (uint32_t i = 0; i < bind->count; ++i) {
    const struct Operation* map = (void*)(bind->operations + i * bind->stride);
    struct Place place = {map->handle};
    if (map->flags >> 28 != 0 || shim(descriptor, _IOWR('d', 0x46, struct Place), &place) != 0) continue;
    fprintf(stderr, "@map %lu %lu %lu\n", map->address, map->size, place.offset + map->offset);
  }
  return result;
}

static char* word(void) { return strtok(NULL, " \n"); }
static size_t number(void) { return strtoul(word(), NULL, 0); }

static char* contents(const char* path, size_t* size) {
  FILE* file = fopen(path, "r");
  fseek(file, 0, SEEK_END);
  *size = ftell(file);
  rewind(file);
  char* bytes = calloc(*size + 1, 1);
  *size = fread(bytes, 1, *size, file);
  fclose(file);
  return bytes;
}

static cl_int obey(const char* command) {
  cl_int error = CL_SUCCESS;
  size_t size = 0;
  const size_t n = number();
#define IS(name) (strcmp(command, name) == 0)
  if (IS("build") || IS("load")) {  // SLOT SOURCE OPTIONS, or SLOT SPIR-V
    const char* code = contents(word(), &size);
    slots[n] = IS("load") ? clCreateProgramWithIL(context, code, size, NULL)
                          : clCreateProgramWithSource(context, 1, &code, NULL, NULL);
    error = clBuildProgram(slots[n], 1, &device, IS("load") ? "" : contents(word(), &size), NULL, NULL);
    static char log[1 << 20];
    if (error && !clGetProgramBuildInfo(slots[n], device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL))
      fputs(log, stderr);
  } else if (IS("kernel")) {  // SLOT NAME
    if (kernel) clReleaseKernel(kernel);
    kernel = clCreateKernel(slots[n], word(), &error);
  } else if (IS("fill")) {  // SLOT FILE
    char* bytes = contents(word(), &size);
    if (!slots[n]) slots[n] = clCreateBuffer(context, 0, size, NULL, NULL);
    void* mapped = clEnqueueMapBuffer(queue, slots[n], CL_TRUE, CL_MAP_WRITE, 0, size, 0, NULL, NULL, &error);
    if (!error) error = clEnqueueUnmapMemObject(queue, slots[n], memcpy(mapped, bytes, size), 0, NULL, NULL);
    free(bytes);
  } else if (IS("image")) {  // SLOT TYPE ORDER ELEMENT WIDTH HEIGHT DEPTH LAYERS
    size_t v[7];
    for (int i = 0; i < 7; ++i) v[i] = number();
    cl_image_desc shape = {v[0], v[3], v[4], v[5], v[6]};
    if (v[0] == CL_MEM_OBJECT_IMAGE1D_BUFFER) shape.buffer = clCreateBuffer(context, 0, 16 * v[3], NULL, NULL);
    slots[n] = clCreateImage(context, 0, &(cl_image_format){v[1], v[2]}, &shape, NULL, &error);
  } else if (IS("memory")) {  // INDEX SLOT
    error = clSetKernelArg(kernel, n, sizeof(cl_mem), &slots[number()]);
  } else if (IS("null")) {  // INDEX SIZE
    error = clSetKernelArg(kernel, n, number(), NULL);
  } else if (IS("sampler")) {  // INDEX
    cl_sampler sampler = clCreateSampler(context, CL_FALSE, CL_ADDRESS_CLAMP, CL_FILTER_NEAREST, NULL);
    error = clSetKernelArg(kernel, n, sizeof sampler, &sampler);
  } else if (IS("value")) {  // INDEX HEX
    unsigned char value[4096];
    for (const char* hex = word(); *hex && size < sizeof value; hex += 2) sscanf(hex, "%2hhx", &value[size++]);
    error = clSetKernelArg(kernel, n, size, value);
  } else if (IS("launch")) {  // RANK, then OFFSET GLOBAL LOCAL for each axis
    size_t offset[3], global[3], local[3] = {0};
    for (size_t i = 0; i < n; ++i) offset[i] = number(), global[i] = number(), local[i] = number();
    error = clEnqueueNDRangeKernel(queue, kernel, n, offset, global, local[0] ? local : NULL, 0, NULL, NULL);
  }
  return error ? error : clFinish(queue);
}

/// Mesa often says what is wrong just before it crashes, and that would stay in the buffer.
static void flush_and_die(int number) {
  fflush(stderr);
  signal(number, SIG_DFL);
  raise(number);
}

int main(void) {
  setvbuf(stderr, NULL, _IOFBF, 1 << 20);
  const int crashes[] = {SIGSEGV, SIGABRT, SIGBUS, SIGILL, SIGTRAP};
  for (size_t i = 0; i < sizeof crashes / sizeof *crashes; ++i) signal(crashes[i], flush_and_die);
  cl_platform_id platform;
  if (clGetPlatformIDs(1, &platform, NULL) || clGetDeviceIDs(platform, CL_DEVICE_TYPE_GPU, 1, &device, NULL)) return 1;
  context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
  static char line[1 << 14];
  const cl_device_info facts[] = {CL_DEVICE_NAME, CL_DEVICE_VENDOR, CL_DEVICE_VERSION, CL_DEVICE_EXTENSIONS,
                                  CL_DRIVER_VERSION};
  for (int i = 0; i < 5; ++i) {
    clGetDeviceInfo(device, facts[i], sizeof line, line, NULL);
    fprintf(stderr, "@fact %s\n", line);
  }
  for (cl_int error = 0;; error = obey(strtok(line, " "))) {
    fprintf(stderr, "\n@done %d\n", error);
    fflush(stderr);
    if (!fgets(line, sizeof line, stdin)) _Exit(0);
  }
}
