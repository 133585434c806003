/* The part of ONNX Runtime's C interface that we use. It is a table of functions that only ever
 * grows, so each is declared by its place there. */
#pragma once

#include "runtime.h"

typedef struct OrtStatus OrtStatus;
typedef void (*OrtFunction)(void);

/* The version of the table that has all but the functions for plug-ins, and the one with those. */
#define ORT_BASIC_VERSION 17
#define ORT_PLUGIN_VERSION 22

typedef struct {
  const OrtFunction *(*get_api)(uint32_t version);
  const char *(*get_version)(void);
} OrtBase;

typedef struct {
  const OrtFunction *table;
  bool takes_plugins;
  void *environment;
} Ort;

extern Ort ort;

#define ORT_SLOT(index, result, ...) ((result(*)(__VA_ARGS__))ort.table[index])
#define ORT_CALL(index, ...) ORT_SLOT(index, OrtStatus *, __VA_ARGS__)
#define ORT_RELEASE(index) ORT_SLOT(index, void, void *)

#define OrtGetErrorMessage ORT_SLOT(2, const char *, const OrtStatus *)
#define OrtCreateEnv ORT_CALL(3, int, const char *, void **)
#define OrtDisableTelemetryEvents ORT_CALL(6, void *)
#define OrtCreateSession ORT_CALL(7, void *, const char *, void *, void **)
#define OrtRun ORT_CALL(9, void *, void *, char **, void **, size_t, char **, size_t, void **)
#define OrtCreateSessionOptions ORT_CALL(10, void **)
#define OrtSetOptimizedModelFilePath ORT_CALL(11, void *, const char *)
#define OrtEnableProfiling ORT_CALL(14, void *, const char *)
#define OrtSetIntraOpNumThreads ORT_CALL(24, void *, int)
#define OrtCreateTensorWithData                                                                    \
  ORT_CALL(49, void *, void *, size_t, const int64_t *, size_t, int, void **)
#define OrtIsTensor ORT_CALL(50, void *, int *)
#define OrtGetTensorMutableData ORT_CALL(51, void *, void **)
#define OrtGetTensorElementType ORT_CALL(60, void *, int *)
#define OrtGetDimensionsCount ORT_CALL(61, void *, size_t *)
#define OrtGetDimensions ORT_CALL(62, void *, int64_t *, size_t)
#define OrtGetTensorTypeAndShape ORT_CALL(65, void *, void **)
#define OrtCreateCpuMemoryInfo ORT_CALL(69, int, int, void **)
#define OrtAllocatorFree ORT_CALL(76, void *, void *)
#define OrtGetDefaultAllocator ORT_CALL(78, void **)
#define OrtReleaseStatus ORT_RELEASE(93)
#define OrtReleaseSession ORT_RELEASE(95)
#define OrtReleaseValue ORT_RELEASE(96)
#define OrtReleaseTypeAndShape ORT_RELEASE(99)
#define OrtReleaseSessionOptions ORT_RELEASE(100)
#define OrtSessionEndProfiling ORT_CALL(110, void *, void *, char **)
#define OrtGetAvailableProviders ORT_CALL(125, char ***, int *)
#define OrtAddSessionConfigEntry ORT_CALL(130, void *, const char *, const char *)
#define OrtAppendProvider ORT_CALL(216, void *, const char *, char **, char **, size_t)
#define OrtRegisterProviderLibrary ORT_CALL(301, void *, const char *, const char *)
#define OrtGetDevices ORT_CALL(303, void *, void ***, size_t *)
#define OrtAppendDevices ORT_CALL(304, void *, void *, void **, size_t, char **, char **, size_t)
#define OrtDeviceProviderName ORT_SLOT(312, const char *, void *)

/* Whether a call succeeded. Notes the cause of one that did not, and frees @status. */
bool ort_check(OrtStatus *status);
