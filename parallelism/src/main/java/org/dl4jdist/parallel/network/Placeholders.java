package org.dl4jdist.parallel.network;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.nd4j.autodiff.samediff.TrainingConfig;
import org.nd4j.linalg.api.ndarray.INDArray;

/** Which array of a batch feeds which placeholder of a SameDiff graph. */
record Placeholders(TrainingConfig config) {
  /** Returns the batch in which the training configuration would find these placeholders. */
  Batch batchOf(Map<String, INDArray> placeholders) {
    List<List<@Nullable INDArray>> lists = new ArrayList<>();
    for (List<String> names : mappings()) {
      List<@Nullable INDArray> list = new ArrayList<>();
      names.forEach(name -> list.add(name == null ? null : placeholders.get(name)));
      lists.add(list);
    }
    return new Batch(lists.get(0), lists.get(1), lists.get(2), lists.get(3));
  }

  Map<String, INDArray> of(Batch batch) {
    Map<String, INDArray> placeholders = new HashMap<>();
    for (int kind = 0; kind < mappings().size(); kind++) {
      List<String> names = mappings().get(kind);
      List<@Nullable INDArray> given = batch.lists().get(kind);
      for (int i = 0; i < Math.min(names.size(), given.size()); i++) {
        INDArray array = given.get(i);
        if (names.get(i) != null && array != null) {
          placeholders.put(names.get(i), array.detach());
        }
      }
    }
    return placeholders;
  }

  private List<List<String>> mappings() {
    return Stream.of(
            config.getDataSetFeatureMapping(),
            config.getDataSetLabelMapping(),
            config.getDataSetFeatureMaskMapping(),
            config.getDataSetLabelMaskMapping())
        .map(names -> Objects.requireNonNullElse(names, List.<String>of()))
        .toList();
  }

  /** Gives another configuration the same mapping. */
  void copyTo(TrainingConfig other) {
    other.setDataSetFeatureMapping(config.getDataSetFeatureMapping());
    other.setDataSetLabelMapping(config.getDataSetLabelMapping());
    other.setDataSetFeatureMaskMapping(config.getDataSetFeatureMaskMapping());
    other.setDataSetLabelMaskMapping(config.getDataSetLabelMaskMapping());
  }
}
