/* The machine that we run on. Quantscope's own kernels name theirs with this too. */
#pragma once

typedef struct {
  char machine[72]; /* "x86_64" */
  char cpu[128];
} QsHost;

QsHost qs_host_describe(void);
