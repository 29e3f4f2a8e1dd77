package org.dl4jdist.collectives.engine;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.dl4jdist.collectives.Buffer;
import org.dl4jdist.collectives.Call;
import org.junit.jupiter.api.Test;

class AuditTest {
  @Test
  void anAnswerFromBeforeTheRefusedCallIsNotTakenForItsExplanation() {
    Ledger own = new Ledger(2);
    Ledger peers = new Ledger(2);
    Audit audit = new Audit(new Members(Members.WORLD, List.of(0, 1), 0), own, about -> {});
    Buffer data = Ranks.ints(1, 0);
    own.sign(Call.barrier());
    Account overtaken = peers.account(1);
    peers.sign(Call.broadcast(data, data, 1));

    audit.refusedSlot(1);
    assertThat(audit.verdict(1, 0)).isEmpty();
    audit.answered(1, 1, overtaken);
    assertThat(audit.verdict(1, 0)).isEmpty();
    audit.answered(1, 1, peers.account(1));

    assertThat(audit.verdict(1, 0).orElseThrow())
        .hasMessageContainingAll("rank 0: barrier", "rank 1: broadcast of 1 x INT32");
  }
}
