/* The tables of a profile that only some models or options have. Each prints nothing otherwise. */
#pragma once

#include "core/analysis/profile/profile.h"

void qs_profile_print_decoding(const QsProfile *profile);
void qs_profile_print_metrics(const QsProfile *profile);
void qs_profile_print_outputs(const QsProfile *profile, gboolean all);
