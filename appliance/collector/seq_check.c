#include "appliance/collector/seq_check.h"

SeqVerdict seq_check(SeqCheck *check, const Pb__Event *event) {
    if (event->kind == PB__EVENT__KIND__READY) {
        if (check->state != FLOW_REGISTERED)
            return SEQ_IGNORE;
        *check = (SeqCheck){.state = FLOW_RESET, .epoch = check->epoch + 1};
        return SEQ_SEND_RESET;
    }
    if (check->state < FLOW_RESET || event->epoch != check->epoch)
        return SEQ_IGNORE;
    bool is_handshake = event->kind == PB__EVENT__KIND__HANDSHAKE;
    uint64_t expected = check->seq + (event->kind != PB__EVENT__KIND__WATERMARK);
    if (event->kind == PB__EVENT__KIND__DROP || event->seq != expected ||
        is_handshake != (check->state == FLOW_RESET))
        return SEQ_GAP;
    check->state = FLOW_OPEN;
    check->seq = expected;
    return SEQ_ACCEPT;
}
