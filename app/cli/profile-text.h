/* A profile as tables. */
#pragma once

#include "app/cli/setup.h"
#include "core/analysis/inspect/inspect.h"
#include "core/analysis/profile/imported-profile.h"
#include "core/analysis/profile/profile.h"

void qs_profile_print(const QsSetup *setup, const QsProfile *profile,
                      const QsInspection *inspection, const QsImportedProfile *imported);
