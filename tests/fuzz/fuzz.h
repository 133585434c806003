/* A fuzz target takes any bytes, and must neither crash nor leak. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* libFuzzer or replay.c calls it. Returns: 0 */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

typedef struct {
  int fd;
  char path[32];
} MemoryFile;

/* A file with a path, for readers that take one, but on no disk. */
MemoryFile memory_file_new(const void *data, gsize size);
void memory_file_clear(MemoryFile *file);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(MemoryFile, memory_file_clear)
