/* The engine's end of the protocol. A request that is cut short or malformed ends the process. */
#pragma once

#include "protocol.h"

#include <stdbool.h>
#include <stddef.h>

typedef struct {
  int dtype; /* ONNX's code */
  size_t rank;
  int64_t dims[QS_FRAME_MAX_RANK];
  size_t n_bytes;
  void *data;
} Tensor;

typedef struct {
  size_t count;
  char **texts;
} Texts;

/* Moves the protocol off the standard streams, which a runtime may use. */
void wire_open(void);

QsFrameType wire_next_request(void);
uint64_t wire_take_number(void);
/* The caller frees what these give. */
char *wire_take_text(void);
Texts wire_take_texts(void);
Tensor wire_take_tensor(void);
/* Returns how many bytes, up to @size, the request still had. */
size_t wire_take_rest(void *data, size_t size);
void texts_clear(Texts *list);

/* An answer is collected, and then sent. */
void wire_put_number(uint64_t number);
void wire_put_blob(const void *data, size_t size);
void wire_put_text(const char *text);
void wire_put_tensor(const Tensor *tensor);
/* As a blob, which is empty if the file cannot be read. Removes the file. */
void wire_put_file(const char *path);
void wire_send(QsFrameType type);
/* Leaves what was collected alone. */
void wire_send_busy(void);

/* Notes why a request fails. Returns false. */
bool fail(QsFailure failure, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Sends the last such note in place of what was collected. */
void wire_send_failure(void);

_Noreturn void die(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* These die without memory. */
void *allocate(size_t count, size_t size);
char *format_text(const char *format, ...) __attribute__((format(printf, 1, 2)));
