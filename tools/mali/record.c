// An OpenCL loader layer that poses as a Mali and records every launch, with its buffers before and after.
//
// $MALI_CYCLES_RECORD is a folder. `launches` there gets a line for each argument and then one for the launch. Sources,
// options and buffers are files named by their hashes. The other MALI_CYCLES_ variables say what to pose as.

#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { kMostArguments = 256 };

struct Argument {
  size_t size;
  unsigned char* value;  // Null for local memory.
};

static struct Kernel {
  cl_kernel handle;
  struct Argument arguments[kMostArguments];
  struct Kernel* next;
}* kernels;

static cl_icd_dispatch real, layer;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static struct Argument* arguments_of(cl_kernel handle) {
  struct Kernel* kernel = kernels;
  while (kernel && kernel->handle != handle) kernel = kernel->next;
  if (kernel) return kernel->arguments;
  kernel = calloc(1, sizeof *kernel);
  kernel->handle = handle;
  kernel->next = kernels;
  kernels = kernel;
  return kernel->arguments;
}

static FILE* open_record(const char* name, const char* mode) {
  char path[4096];
  snprintf(path, sizeof path, "%s/%s", getenv("MALI_CYCLES_RECORD"), name);
  return fopen(path, mode);
}

/// Saves and frees `bytes`, which came from zeroed(), and writes the file's name to the log.
static void save(FILE* log, uint64_t* bytes, size_t size) {
  uint64_t hash = size;
  for (size_t i = 0; i * 8 < size; ++i) {
    hash = (hash ^ bytes[i]) * 0x9e3779b97f4a7c15;
    hash ^= hash >> 29;
  }
  char name[17];
  snprintf(name, sizeof name, "%016lx", hash);
  FILE* file = open_record(name, "wx");
  if (file) fwrite(bytes, 1, size, file), fclose(file);
  free(bytes);
  fprintf(log, " %s", name);
}

static void* zeroed(size_t size) { return calloc(size + 8, 1); }

#define ASK(T, function, object, what)                         \
  ({                                                           \
    T answer = {0};                                            \
    real.function(object, what, sizeof answer, &answer, NULL); \
    answer;                                                    \
  })

#define SAVE_TEXT(log, function, ...)             \
  do {                                            \
    size_t size = 0;                              \
    real.function(__VA_ARGS__, 0, NULL, &size);   \
    void* text = zeroed(size);                    \
    real.function(__VA_ARGS__, size, text, NULL); \
    save(log, text, strlen(text));                \
  } while (0)

static void log_memory(FILE* log, cl_command_queue queue, cl_mem memory) {
  const cl_mem_object_type type = ASK(cl_mem_object_type, clGetMemObjectInfo, memory, CL_MEM_TYPE);
  if (type != CL_MEM_OBJECT_BUFFER) {
    const cl_image_format format = ASK(cl_image_format, clGetImageInfo, memory, CL_IMAGE_FORMAT);
    fprintf(log, "image %p %u %u %u", (void*)memory, type, format.image_channel_order, format.image_channel_data_type);
    const cl_image_info extents[] = {CL_IMAGE_WIDTH, CL_IMAGE_HEIGHT, CL_IMAGE_DEPTH, CL_IMAGE_ARRAY_SIZE};
    for (int i = 0; i < 4; ++i) fprintf(log, " %zu", ASK(size_t, clGetImageInfo, memory, extents[i]));
    return;
  }
  // By way of a copy, since the host may be forbidden to read the buffer.
  const size_t size = ASK(size_t, clGetMemObjectInfo, memory, CL_MEM_SIZE);
  cl_mem copy = real.clCreateBuffer(ASK(cl_context, clGetMemObjectInfo, memory, CL_MEM_CONTEXT), 0, size, NULL, NULL);
  void* bytes = zeroed(size);
  real.clEnqueueCopyBuffer(queue, memory, copy, 0, 0, size, 0, NULL, NULL);
  real.clEnqueueReadBuffer(queue, copy, CL_TRUE, 0, size, bytes, 0, NULL, NULL);
  real.clReleaseMemObject(copy);
  fprintf(log, "buffer %p %zu", (void*)memory, size);
  save(log, bytes, size);
}

static void log_arguments(FILE* log, const char* when, cl_command_queue queue, cl_kernel kernel) {
  const struct Argument* argument = arguments_of(kernel);
  for (cl_uint i = 0; i < ASK(cl_uint, clGetKernelInfo, kernel, CL_KERNEL_NUM_ARGS); ++i, ++argument) {
    cl_kernel_arg_address_qualifier space = 0;
    char type[256] = "";
    real.clGetKernelArgInfo(kernel, i, CL_KERNEL_ARG_ADDRESS_QUALIFIER, sizeof space, &space, NULL);
    real.clGetKernelArgInfo(kernel, i, CL_KERNEL_ARG_TYPE_NAME, sizeof type, type, NULL);
    fprintf(log, "%s ", when);
    if (!argument->value) {
      fprintf(log, "null %zu", argument->size);
    } else if (strcmp(type, "sampler_t") == 0) {
      fprintf(log, "sampler");
    } else if (space != CL_KERNEL_ARG_ADDRESS_PRIVATE && *(cl_mem*)argument->value) {
      log_memory(log, queue, *(cl_mem*)argument->value);
    } else {
      fprintf(log, "value ");
      for (size_t at = 0; at < argument->size; ++at) fprintf(log, "%02x", argument->value[at]);
    }
    fprintf(log, "\n");
  }
}

static cl_int set_argument(cl_kernel kernel, cl_uint index, size_t size, const void* value) {
  const cl_int error = real.clSetKernelArg(kernel, index, size, value);
  if (error || index >= kMostArguments) return error ? error : CL_INVALID_ARG_INDEX;
  pthread_mutex_lock(&lock);
  struct Argument* argument = arguments_of(kernel) + index;
  free(argument->value);
  *argument = (struct Argument){size, value ? memcpy(malloc(size), value, size) : NULL};
  pthread_mutex_unlock(&lock);
  return CL_SUCCESS;
}

static cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint rank, const size_t* offset, const size_t* global,
                     const size_t* local, cl_uint waits, const cl_event* wait_for, cl_event* event) {
  if (waits) real.clWaitForEvents(waits, wait_for);
  pthread_mutex_lock(&lock);
  FILE* log = open_record("launches", "a");
  log_arguments(log, "before", queue, kernel);
  const cl_int error = real.clEnqueueNDRangeKernel(queue, kernel, rank, offset, global, local, waits, wait_for, event);
  log_arguments(log, "after", queue, kernel);

  char name[1024] = "";
  real.clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, sizeof name, name, NULL);
  fprintf(log, "%s %s", error ? "refused" : "launch", name);
  cl_program program = ASK(cl_program, clGetKernelInfo, kernel, CL_KERNEL_PROGRAM);
  cl_device_id device = ASK(cl_device_id, clGetCommandQueueInfo, queue, CL_QUEUE_DEVICE);
  SAVE_TEXT(log, clGetProgramInfo, program, CL_PROGRAM_SOURCE);
  SAVE_TEXT(log, clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_OPTIONS);
  for (cl_uint i = 0; i < rank && !error; ++i) {
    fprintf(log, " %zu %zu %zu", offset ? offset[i] : 0, global[i], local ? local[i] : 0);
  }
  fprintf(log, "\n");
  fclose(log);
  pthread_mutex_unlock(&lock);
  return error;
}

static cl_program from_source(cl_context context, cl_uint count, const char** parts, const size_t* sizes,
                              cl_int* error) {
  const char* all[count + 1];
  size_t all_sizes[count + 1];
  all[0] = getenv("MALI_CYCLES_PRELUDE");
  for (cl_uint i = 0; i < count; ++i) all[i + 1] = parts[i];
  for (cl_uint i = 0; i <= count; ++i) all_sizes[i] = i && sizes && sizes[i - 1] ? sizes[i - 1] : strlen(all[i]);
  return real.clCreateProgramWithSource(context, count + 1, all, all_sizes, error);
}

/// Refuses cached binaries, since only a source can be compiled again for Mali.
static cl_program from_binary(cl_context context, cl_uint count, const cl_device_id* devices, const size_t* sizes,
                              const unsigned char** binaries, cl_int* statuses, cl_int* error) {
  for (cl_uint i = 0; statuses && i < count; ++i) statuses[i] = CL_INVALID_BINARY;
  if (error) *error = CL_INVALID_BINARY;
  return NULL;
}

/// Drops the options that only Arm's compiler knows.
static cl_int build(cl_program program, cl_uint count, const cl_device_id* devices, const char* options,
                    void (*notify)(cl_program, void*), void* data) {
  char* kept = strdupa(options ? options : "");
  for (char* at; (at = strstr(kept, "-cl-arm-"));) memset(at, ' ', strcspn(at, " "));
  return real.clBuildProgram(program, count, devices, kept, notify, data);
}

static cl_int answer(const void* bytes, size_t count, size_t size, void* value, size_t* needed) {
  if (needed) *needed = count;
  if (value && size < count) return CL_INVALID_VALUE;
  if (value) memcpy(value, bytes, count);
  return CL_SUCCESS;
}

#define TEXT(name) answer(getenv("MALI_CYCLES_" name), strlen(getenv("MALI_CYCLES_" name)) + 1, size, value, needed)
#define NUMBER(T, number) answer(&(T){number}, sizeof(T), size, value, needed)

static cl_int device_info(cl_device_id device, cl_device_info what, size_t size, void* value, size_t* needed) {
  switch (what) {
    case CL_DEVICE_NAME: return TEXT("NAME");
    case CL_DEVICE_VENDOR: return TEXT("VENDOR");
    case CL_DEVICE_VERSION: return TEXT("VERSION");
    case CL_DRIVER_VERSION: return TEXT("DRIVER");
    case CL_DEVICE_EXTENSIONS: return TEXT("EXTENSIONS");
    case CL_DEVICE_TYPE: return NUMBER(cl_device_type, CL_DEVICE_TYPE_GPU);
    case CL_DEVICE_MAX_COMPUTE_UNITS: return NUMBER(cl_uint, atoi(getenv("MALI_CYCLES_CORES")));
    case CL_DEVICE_MAX_WORK_GROUP_SIZE: return NUMBER(size_t, 256);
    case CL_DEVICE_HOST_UNIFIED_MEMORY: return NUMBER(cl_bool, CL_TRUE);
    default: return real.clGetDeviceInfo(device, what, size, value, needed);
  }
}

static cl_int device_ids(cl_platform_id platform, cl_device_type type, cl_uint room, cl_device_id* ids,
                         cl_uint* count) {
  return real.clGetDeviceIDs(platform, type & CL_DEVICE_TYPE_GPU ? CL_DEVICE_TYPE_ALL : type, room, ids, count);
}

static cl_context from_type(const cl_context_properties* properties, cl_device_type type,
                            void (*notify)(const char*, const void*, size_t, void*), void* data, cl_int* error) {
  return real.clCreateContextFromType(properties, CL_DEVICE_TYPE_ALL, notify, data, error);
}

static cl_int group_info(cl_kernel kernel, cl_device_id device, cl_kernel_work_group_info what, size_t size,
                         void* value, size_t* needed) {
  switch (what) {
    case CL_KERNEL_WORK_GROUP_SIZE: return NUMBER(size_t, 256);
    case CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE: return NUMBER(size_t, 16);
    default: return real.clGetKernelWorkGroupInfo(kernel, device, what, size, value, needed);
  }
}

cl_int clGetLayerInfo(cl_layer_info what, size_t size, void* value, size_t* needed) {
  return what == CL_LAYER_API_VERSION ? NUMBER(cl_layer_api_version, CL_LAYER_API_VERSION_100) : CL_INVALID_VALUE;
}

cl_int clInitLayer(cl_uint entries, const cl_icd_dispatch* target, cl_uint* count, const cl_icd_dispatch** dispatch) {
  *count = entries < sizeof real / sizeof(void*) ? entries : sizeof real / sizeof(void*);
  memcpy(&real, target, *count * sizeof(void*));
  layer = real;
  layer.clGetDeviceIDs = device_ids;
  layer.clCreateContextFromType = from_type;
  layer.clGetDeviceInfo = device_info;
  layer.clGetKernelWorkGroupInfo = group_info;
  layer.clCreateProgramWithSource = from_source;
  layer.clCreateProgramWithBinary = from_binary;
  layer.clBuildProgram = build;
  layer.clSetKernelArg = set_argument;
  layer.clEnqueueNDRangeKernel = launch;
  *dispatch = &layer;
  return CL_SUCCESS;
}
