package org.dl4jdist.collectives.transport.tcp;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.dl4jdist.collectives.control.Control;
import org.dl4jdist.collectives.memory.Memory;
import org.dl4jdist.collectives.settings.Settings;
import org.dl4jdist.collectives.transport.Fifo;
import org.dl4jdist.collectives.transport.RankPair;
import org.dl4jdist.collectives.transport.Transport;
import org.dl4jdist.collectives.transport.TransportContract;
import org.junit.jupiter.api.Test;

class TcpTransportTest extends TransportContract {
  @Override
  protected Transport open(Control control) {
    return new TcpTransport();
  }

  @Override
  protected boolean borrows() {
    return true;
  }

  @Test
  void aMalformedMessageFailsTheJobAndIsNotDelivered() {
    try (RankPair own = new RankPair(Settings.defaults(), control -> List.of(open(control)))) {
      RankPair.Pipe pipe = own.connect(0, SHAPE);
      Fifo fifo = pipe.sender().connection().fifo();
      Memory.putLongRelease(fifo.slot(0), 7);
      pipe.sender().connection().pump();
      assertThat(own.untilFailure(1, pipe.receiver()::hasMessage))
          .hasMessageContainingAll("rank 0", "malformed");
    }
  }
}
