/* ONNX Runtime's execution providers, built in or plugged in. */
#pragma once

#include "ort-api.h"

/* Finds @provider, once. @library: the path of ONNX Runtime, near which plug-ins are. */
bool ort_provider_open(const Provider *provider, const char *library);
/* Whether that is another than the CPU's. */
bool ort_provider_is_chosen(void);
bool ort_provider_add(void *session_options);
