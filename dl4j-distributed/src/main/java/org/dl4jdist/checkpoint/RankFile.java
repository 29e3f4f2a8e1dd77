package org.dl4jdist.checkpoint;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.dl4jdist.parallel.shard.Box;
import org.dl4jdist.parallel.shard.Holding;
import org.dl4jdist.parallel.shard.Parameter;
import org.dl4jdist.parallel.shard.ShardData;

/** Writes one rank's holdings as a safetensors file, with one tensor for each box and slot. */
final class RankFile {
  private RankFile() {}

  static Manifest.DataFile write(Path folder, int rank, List<Holding> holdings, Disk disk)
      throws IOException {
    List<Holding> boxes = boxByBox(holdings);
    Safetensors layout = new Safetensors();
    long[] starts = boxes.stream().mapToLong(holding -> announce(holding, layout)).toArray();
    ByteBuffer header = layout.header();
    List<Manifest.Piece> pieces = new ArrayList<>();
    for (int i = 0; i < starts.length; i++) {
      Holding holding = boxes.get(i);
      pieces.add(
          Manifest.Piece.of(holding.shard().name(), boxOf(holding), header.limit() + starts[i]));
    }
    BlockSums sums = new BlockSums();
    String name = ManifestFile.dataFileName(rank);
    disk.write(
        folder.resolve(name),
        file -> {
          Disk.Sink summed =
              bytes -> {
                sums.add(bytes);
                file.put(bytes);
              };
          summed.put(header);
          for (Holding holding : boxes) {
            for (ShardData tensor : holding.tensors()) {
              Safetensors.put(tensor.vector(), summed);
            }
          }
        });
    return new Manifest.DataFile(name, sums.bytes(), sums.text(), pieces);
  }

  private static List<Holding> boxByBox(List<Holding> holdings) {
    List<Holding> boxes = new ArrayList<>();
    for (Holding holding : holdings) {
      long start = 0;
      for (Box box : holding.shard().boxes()) {
        boxes.add(holding.slice(start, start + box.length()));
        start += box.length();
      }
    }
    return boxes;
  }

  private static long announce(Holding holding, Safetensors layout) {
    Parameter parameter = holding.parameter();
    Box box = boxOf(holding);
    long[] sizes = box.sizes();
    // A column-major box is, byte for byte, its transpose in row-major order.
    long[] shape = new long[sizes.length];
    Arrays.setAll(shape, axis -> sizes[parameter.order() == 'c' ? axis : sizes.length - 1 - axis]);
    String name = parameter.name() + box;
    long start = layout.add("values/" + name, parameter.type(), shape);
    for (int slot = 0; slot < holding.state().size(); slot++) {
      layout.add("state" + slot + "/" + name, parameter.type(), shape);
    }
    return start;
  }

  private static Box boxOf(Holding holding) {
    return holding.shard().boxes().get(0);
  }
}
