/* A job that a PMIx launcher started, such as mpirun or srun. */
#pragma once

#include "runtime/launch/meeting.h"

/* Whether such a launcher's variables are set. If so, gives the rank, and a name that no other job on the host has. */
bool pmix_job_detect(char job[SETTING_TEXT_SIZE], int *rank);

/* Fills in the meeting's rank and size. */
weir_status_t pmix_job_connect(struct meeting *meeting);

/* What is published stays, so no two meetings of a job may have the same title. */
extern const struct meeting_ops pmix_job_ops;
