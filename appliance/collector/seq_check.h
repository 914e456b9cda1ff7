/* The collector's side of REGISTER, Ready, RESET and Handshake, and the check of epoch and seq. Pure. */
#pragma once

#include "proto/message.h"

typedef enum {
    FLOW_CLOSED, /* The broker sends nothing that counts. */
    FLOW_REGISTERED,
    FLOW_RESET,
    FLOW_OPEN,
} FlowState;

typedef struct {
    FlowState state;
    uint64_t epoch;
    uint64_t seq;
} SeqCheck;

typedef enum {
    SEQ_IGNORE,
    SEQ_SEND_RESET, /* Ready: send RESET with the epoch, which has gone up. */
    SEQ_ACCEPT,
    SEQ_GAP, /* Something was lost or dropped. */
} SeqVerdict;

SeqVerdict seq_check(SeqCheck *check, const Pb__Event *event);
