// classify MODEL IMAGE [LABELS] prints the class that a .tflite model finds likeliest, and its score.

#include <stdio.h>
#include <stdlib.h>

#define STB_IMAGE_IMPLEMENTATION
#define STBI_NO_LINEAR
#define STBI_NO_HDR
#include <stb/stb_image.h>

#include "tandem/tandem_c.h"

static void fail(const char* subject, const char* message) {
  fprintf(stderr, "classify: %s%s%s\n", subject, *subject ? ": " : "", message);
  exit(1);
}

static void must(tandem_status status) {
  if (status != TANDEM_OK) fail("", tandem_last_error());
}

static int is_handled(tandem_type type) {
  return type == TANDEM_TYPE_F32 || type == TANDEM_TYPE_U8 || type == TANDEM_TYPE_I8;
}

/// Pixels span an 8-bit type's range, or -1 to 1 as floats. A model that was trained otherwise needs its own scaling.
static void set_pixel(tandem_type type, void* input, int index, uint8_t pixel) {
  switch (type) {
    case TANDEM_TYPE_F32: ((float*)input)[index] = pixel / 127.5F - 1; break;
    case TANDEM_TYPE_I8: ((int8_t*)input)[index] = (int8_t)(pixel - 128); break;
    default: ((uint8_t*)input)[index] = pixel;
  }
}

/// Stretches the image over the input, taking the nearest pixels.
static void read_image(const char* path, const tandem_tensor* input) {
  tandem_tensor_info info;
  must(tandem_tensor_get_info(input, &info));
  const int rows = info.shape.extents[1], columns = info.shape.extents[2], channels = info.shape.extents[3];
  if (info.shape.rank != 4 || info.shape.extents[0] != 1 || (channels != 1 && channels != 3) ||
      !is_handled(info.type)) {
    fail("", "the model does not take one grey or RGB image");
  }
  int width = 0, height = 0;
  uint8_t* pixels = stbi_load(path, &width, &height, NULL, channels);
  if (pixels == NULL) fail(path, stbi_failure_reason());
  for (int i = 0; i < rows * columns * channels; ++i) {
    const int row = i / channels / columns, column = i / channels % columns;
    const size_t y = (size_t)((row + 0.5) * height / rows), x = (size_t)((column + 0.5) * width / columns);
    set_pixel(info.type, tandem_tensor_data(input), i, pixels[(y * width + x) * channels + i % channels]);
  }
  stbi_image_free(pixels);
}

static float score_of(const tandem_tensor_info* info, const void* scores, size_t index) {
  if (info->type == TANDEM_TYPE_F32) return ((const float*)scores)[index];
  const int stored = info->type == TANDEM_TYPE_U8 ? ((const uint8_t*)scores)[index] : ((const int8_t*)scores)[index];
  return info->scale == 0 ? (float)stored : info->scale * (float)(stored - info->zero_point);
}

/// The file must have a line for each class. With one more or fewer, every label might be its neighbour's.
static void print_label(const char* path, size_t index, size_t classes) {
  FILE* file = fopen(path, "r");
  if (file == NULL) fail(path, "cannot be opened");
  char label[256] = "";
  size_t length = 0, line = 0, labels = 0;
  for (int letter = fgetc(file); letter != EOF; letter = fgetc(file)) {
    line += letter == '\n';
    if (letter == '\n' || letter == '\r') continue;
    labels = line + 1;
    if (line == index && length + 1 < sizeof label) label[length++] = (char)letter;
  }
  fclose(file);
  if (labels != classes) {
    fprintf(stderr, "classify: %s: has %zu labels, but the model has %zu classes\n", path, labels, classes);
    exit(1);
  }
  printf("%s", label);
}

static void print_best(const tandem_tensor* output, const char* labels) {
  tandem_tensor_info info;
  must(tandem_tensor_get_info(output, &info));
  const void* scores = tandem_tensor_data(output);
  const size_t classes = tandem_tensor_bytes(output) / (info.type == TANDEM_TYPE_F32 ? sizeof(float) : 1);
  if (!is_handled(info.type) || classes == 0) fail("", "the model gives no scores");
  size_t best = 0;
  for (size_t i = 1; i < classes; ++i) {
    if (score_of(&info, scores, i) > score_of(&info, scores, best)) best = i;
  }
  if (labels != NULL) {
    print_label(labels, best, classes);
  } else {
    printf("class %zu", best);
  }
  printf(" (%.2f)\n", score_of(&info, scores, best));
}

int main(int argc, char** argv) {
  if (argc != 3 && argc != 4) fail("usage", "classify MODEL IMAGE [LABELS]");
  tandem_context* context;
  tandem_model* model;
  tandem_runner* runner;
  must(tandem_context_create(NULL, &context));
  must(tandem_model_load(context, argv[1], NULL, &model));
  must(tandem_runner_create(model, &runner));

  const tandem_tensor *input, *output;
  must(tandem_runner_input(runner, 0, &input));
  must(tandem_runner_output(runner, 0, &output));
  read_image(argv[2], input);
  must(tandem_runner_run(runner));
  print_best(output, argc == 4 ? argv[3] : NULL);

  tandem_runner_destroy(runner);
  tandem_model_destroy(model);
  tandem_context_destroy(context);
  return 0;
}
