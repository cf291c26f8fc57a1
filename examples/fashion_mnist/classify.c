// Classifies Fashion-MNIST's test images with the model that train.cpp compiled. This is plain C:
// it links that model and zlib, and nothing of Weft or LLVM.

#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "fashion.h"

enum { kSide = 28, kClasses = 10, kMostImages = 1000000, kBatchSize = 256 };

static _Noreturn void die(const char* subject, const char* cause) {
  fprintf(stderr, "error: %s: %s\n", subject, cause);
  exit(EXIT_FAILURE);
}

typedef struct {
  char path[4096];
  uint32_t count;
  uint8_t* items;
} Idx;

// Returns how many of the bytes the file still had.
static uint32_t read_bytes(gzFile file, const char* path, void* bytes, uint32_t count) {
  const int read = gzread(file, bytes, count);
  int status = Z_OK;
  gzerror(file, &status);
  if (status == Z_ERRNO) die(path, strerror(errno));
  if (status == Z_BUF_ERROR) die(path, "the file ends inside its compressed data");
  if (status != Z_OK) die(path, "the compressed data is corrupt");
  return read;
}

static uint32_t read_word(gzFile file, const char* path) {
  uint8_t b[4];
  if (read_bytes(file, path, b, 4) != 4) die(path, "the file ends inside its header");
  return (uint32_t)b[0] << 24 | b[1] << 16 | b[2] << 8 | b[3];
}

// Reads labels (rank 1) or images (rank 3) from an IDX file, plain or gzipped.
static Idx load_idx(const char* folder, const char* name, uint32_t rank) {
  Idx idx;
  snprintf(idx.path, sizeof idx.path, "%s/%s", folder, name);
  gzFile file = gzopen(idx.path, "rb");
  if (!file && errno == ENOENT) {
    snprintf(idx.path, sizeof idx.path, "%s/%s.gz", folder, name);
    file = gzopen(idx.path, "rb");
  }
  if (!file) die(idx.path, strerror(errno));

  if (read_word(file, idx.path) != 0x800 + rank)
    die(idx.path, rank == 1 ? "not an IDX file of labels" : "not an IDX file of images");
  idx.count = read_word(file, idx.path);
  if (idx.count == 0 || idx.count > kMostImages) die(idx.path, "expected 1 to a million items");
  uint32_t size = idx.count;
  for (uint32_t axis = 1; axis < rank; ++axis, size *= kSide) {
    if (read_word(file, idx.path) != kSide) die(idx.path, "expected images of 28 by 28 bytes");
  }

  // Reading past the end makes zlib verify the checksum.
  idx.items = malloc(size + 1);
  if (!idx.items) die(idx.path, strerror(errno));
  const uint32_t read = read_bytes(file, idx.path, idx.items, size + 1);
  if (read < size) die(idx.path, "the file ends inside its data");
  if (read > size) die(idx.path, "the file goes on after its data");
  gzclose(file);
  return idx;
}

static uint32_t count_correct(const Idx* images, const Idx* labels) {
  // A context holds all the memory that calls will need, up to the largest batch that it is told.
  const weft_model* model = fashion_model();
  const int64_t max_sizes[FASHION_DIM_COUNT] = {[FASHION_DIM_BATCH] = kBatchSize};
  weft_context* context = NULL;
  if (model->create(&(weft_options){.threads = 1, .max_sizes = max_sizes}, &context) != WEFT_OK)
    die("the model", model->error(NULL));

  uint32_t correct = 0;
  for (int64_t first = 0; first < images->count; first += kBatchSize) {
    // The last batch is smaller, and runs through the same code.
    const int64_t batch = images->count - first < kBatchSize ? images->count - first : kBatchSize;
    int64_t classes[kBatchSize];
    weft_tensor input = {
        images->items + first * kSide * kSide, WEFT_UINT8, 3, {batch, kSide, kSide}};
    weft_tensor output = {classes, WEFT_INT64, 1, {batch}};
    if (model->run(context, &input, &output) != WEFT_OK) die("the model", model->error(context));
    for (int64_t i = 0; i < batch; ++i) correct += classes[i] == labels->items[first + i];
  }
  model->destroy(context);
  return correct;
}

int main(int argc, char** argv) {
  if (argc != 2) {
    fputs("usage: classify DATA_FOLDER\n", stderr);
    return 2;
  }
  const Idx images = load_idx(argv[1], "t10k-images-idx3-ubyte", 3);
  const Idx labels = load_idx(argv[1], "t10k-labels-idx1-ubyte", 1);
  if (labels.count != images.count) die(labels.path, "expected one label for each image");
  for (uint32_t i = 0; i < labels.count; ++i) {
    if (labels.items[i] >= kClasses) die(labels.path, "expected labels from 0 to 9");
  }

  const uint32_t correct = count_correct(&images, &labels);
  printf("the C program classified %u of %u test images correctly\n", correct, images.count);
  printf("test accuracy: %.1f%%\n", 100.0 * correct / images.count);
  free(images.items);
  free(labels.items);
}
