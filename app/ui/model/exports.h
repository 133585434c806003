/* Writing anything but the config's own file. Each is an activity. */
#pragma once

#include "app/ui/model/session.h"

void qs_save_model(QsSession *session, const char *path, QsExportForm form);
/* As Glow's list of FP16 nodes. That is a copy: the config keeps its own file, and its edits. */
void qs_save_for_glow(QsSession *session, const char *path);
/* @look: (transfer full) */
void qs_save_picture(QsSession *session, const char *path, QsLook *look);
/* Each writes the profile, or the tensor that is open, if there still is one. */
void qs_save_profile_table(QsSession *session, const char *path);
void qs_save_profile_trace(QsSession *session, const char *path);
void qs_save_open_tensor(QsSession *session, const char *path);
