package org.dl4jdist.parallel.network;

import java.util.Collection;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.dl4jdist.parallel.shard.ShardData;
import org.jspecify.annotations.Nullable;
import org.nd4j.autodiff.samediff.ArrayHolder;
import org.nd4j.autodiff.samediff.SameDiff;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/** The values of a SameDiff graph's variables, as views of memory that is lent to it. */
final class SameDiffArrays implements ArrayHolder {
  private final Map<String, INDArray> arrays = new LinkedHashMap<>();
  private final Set<String> lent = new HashSet<>();

  /** Takes over the variables of a graph, or of its backward graph, which has some more. */
  void replaceHolderOf(SameDiff graph) {
    initFrom((ArrayHolder) Objects.requireNonNull(Fields.get(graph, "variablesArrays")));
    Fields.set(graph, "variablesArrays", this);
  }

  /** Makes the variables views of these vectors, and leaves their values as they are there. */
  void lend(List<ShardData> values) {
    for (ShardData value : values) {
      arrays.put(value.shard().name(), value.shaped());
      lent.add(value.shard().name());
    }
  }

  /** Gives the withdrawn variables a stand-in, until the next {@link #withdraw}. */
  void lendScalars(DataType type) {
    lent.forEach(name -> arrays.put(name, Nd4j.scalar(type, 0)));
  }

  /** Takes the memory back. Reading a variable that had it throws from now on. */
  void withdraw() {
    lent.forEach(arrays::remove);
  }

  @Override
  public boolean hasArray(String name) {
    return arrays.containsKey(name) || lent.contains(name);
  }

  @Override
  public @Nullable INDArray getArray(String name) {
    INDArray array = arrays.get(name);
    if (array == null && lent.contains(name)) {
      throw new IllegalStateException(String.format(Claim.GONE, "parameters are"));
    }
    return array;
  }

  @Override
  public void setArray(String name, INDArray array) {
    if (lent.contains(name)) {
      Objects.requireNonNull(getArray(name)).assign(array);
    } else {
      arrays.put(name, array);
    }
  }

  @Override
  public @Nullable INDArray removeArray(String name) {
    lent.remove(name);
    return arrays.remove(name);
  }

  @Override
  public int size() {
    return arrayNames().size();
  }

  @Override
  public void initFrom(ArrayHolder other) {
    other.arrayNames().forEach(name -> arrays.putIfAbsent(name, other.getArray(name)));
  }

  @Override
  public Collection<String> arrayNames() {
    Set<String> names = new LinkedHashSet<>(arrays.keySet());
    names.addAll(lent);
    return names;
  }

  @Override
  public void rename(String from, String to) {
    INDArray array = removeArray(from);
    if (array != null) {
      arrays.put(to, array);
    }
  }
}
