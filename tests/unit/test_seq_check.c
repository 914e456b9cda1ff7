#include "appliance/collector/seq_check.h"
#include "tests/unit/unit.h"

#define SEES(check, KIND, event_epoch, event_seq)                                                            \
    seq_check(check,                                                                                         \
              &(Pb__Event){.kind = PB__EVENT__KIND__##KIND, .epoch = (event_epoch), .seq = (event_seq)})

START_TEST(test_ready_leads_to_one_reset_and_the_handshake_opens) {
    SeqCheck check = {.state = FLOW_REGISTERED, .epoch = 4, .seq = 90};
    ck_assert_int_eq(SEES(&check, ROWS, 4, 91), SEQ_IGNORE);
    ck_assert_int_eq(SEES(&check, READY, 0, 0), SEQ_SEND_RESET);
    ck_assert_uint_eq(check.epoch, 5);
    ck_assert_int_eq(SEES(&check, READY, 0, 0), SEQ_IGNORE);
    ck_assert_int_eq(SEES(&check, HANDSHAKE, 5, 1), SEQ_ACCEPT);
    ck_assert_int_eq(SEES(&check, ROWS, 5, 2), SEQ_ACCEPT);
    ck_assert_int_eq(SEES(&check, WATERMARK, 5, 2), SEQ_ACCEPT);
    ck_assert_int_eq(SEES(&check, ROWS, 5, 3), SEQ_ACCEPT);
}
END_TEST

START_TEST(test_a_stale_epoch_is_dropped) {
    SeqCheck check = {FLOW_OPEN, 5, 2};
    ck_assert_int_eq(SEES(&check, ROWS, 4, 3), SEQ_IGNORE);
    ck_assert_int_eq(SEES(&check, DROP, 4, 3), SEQ_IGNORE);
    ck_assert_int_eq(SEES(&check, ROWS, 5, 3), SEQ_ACCEPT);
}
END_TEST

START_TEST(test_every_loss_is_a_gap) {
    ck_assert_int_eq(SEES(&((SeqCheck){FLOW_OPEN, 5, 2}), ROWS, 5, 4), SEQ_GAP);
    ck_assert_int_eq(SEES(&((SeqCheck){FLOW_OPEN, 5, 2}), ROWS, 5, 2), SEQ_GAP);
    ck_assert_int_eq(SEES(&((SeqCheck){FLOW_OPEN, 5, 2}), WATERMARK, 5, 3), SEQ_GAP);
    ck_assert_int_eq(SEES(&((SeqCheck){FLOW_OPEN, 5, 2}), DROP, 5, 3), SEQ_GAP);
    ck_assert_int_eq(SEES(&((SeqCheck){FLOW_RESET, 5, 0}), ROWS, 5, 2), SEQ_GAP);
    ck_assert_int_eq(SEES(&((SeqCheck){FLOW_RESET, 5, 0}), WATERMARK, 5, 1), SEQ_GAP);
}
END_TEST

UNIT_SUITE(seq_check, test_ready_leads_to_one_reset_and_the_handshake_opens, test_a_stale_epoch_is_dropped,
           test_every_loss_is_a_gap)
