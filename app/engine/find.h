/* Where a runtime's library is. No search looks in a folder that is given by a relative path. */
#pragma once

#include "runtime.h"

typedef struct {
  QsSearchResult result;
  char *path; /* to be freed; NULL if nothing was found */
} Search;

/* @place: an absolute path of a library or an environment; or NULL for the usual places. */
Search find_library(const Runtime *runtime, const char *place);
