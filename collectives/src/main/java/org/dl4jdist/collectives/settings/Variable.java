package org.dl4jdist.collectives.settings;

import static org.dl4jdist.collectives.settings.Parsers.flag;
import static org.dl4jdist.collectives.settings.Parsers.integer;
import static org.dl4jdist.collectives.settings.Parsers.oneOf;

import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;

/**
 * One setting: the name of its environment variable, its syntax and its default. Read it with
 * {@link Settings#get}. docs/settings.md describes each.
 *
 * @param <T> the type of its value; an {@link Optional} where the library chooses when it is unset
 */
public final class Variable<T> {
  private static final List<Variable<?>> ALL = new ArrayList<>();
  private static final boolean SHARED = true;
  private static final boolean OWN = false;

  /** How long a call waits for other ranks, and how long a rank may be silent. */
  public static final Variable<Duration> TIMEOUT =
      of("DL4J_DIST_TIMEOUT", OWN, Parsers::seconds, Duration.ofMinutes(10));

  /** How long start-up waits for all ranks; {@link #TIMEOUT} when unset. */
  public static final Variable<Optional<Duration>> JOIN_TIMEOUT =
      optional("DL4J_DIST_JOIN_TIMEOUT", OWN, Parsers::seconds);

  /** How long ranks have to save after SIGTERM. */
  public static final Variable<Duration> GRACE =
      of("DL4J_DIST_GRACE", OWN, Parsers::seconds, Duration.ofSeconds(25));

  /** The name of the backend. */
  public static final Variable<String> BACKEND =
      of("DL4J_DIST_BACKEND", SHARED, Parsers::lowerCase, "engine");

  /** The job's secret. */
  public static final Variable<Optional<String>> TOKEN = optional("DL4J_DIST_TOKEN", OWN, s -> s);

  /** A file that all ranks can see, through which they meet. */
  public static final Variable<Optional<Path>> RENDEZVOUS_FILE =
      optional("DL4J_DIST_RENDEZVOUS_FILE", OWN, Path::of);

  /** The ports on which ranks may listen. */
  public static final Variable<PortRange> PORT_RANGE =
      of("DL4J_DIST_PORT_RANGE", OWN, PortRange::parse, PortRange.ANY);

  /** Where rank 0 writes a trace of the training; it decides for all ranks. */
  public static final Variable<Optional<Path>> TRACE = optional("DL4J_DIST_TRACE", OWN, Path::of);

  /** The directory for shared-memory files. */
  public static final Variable<Path> SHM_DIR =
      of("DL4J_DIST_SHM_DIR", OWN, Path::of, Path.of("/dev/shm"));

  /** Whether to do without Linux-only calls, as on macOS and Windows. */
  public static final Variable<Boolean> PORTABLE = of("DL4J_DIST_PORTABLE", OWN, flag(), false);

  /** The MPI library to load. */
  public static final Variable<Optional<String>> MPI_LIBRARY =
      optional("DL4J_DIST_MPI_LIBRARY", OWN, s -> s);

  /** The NCCL or RCCL library to load. */
  public static final Variable<Optional<String>> NCCL_LIBRARY =
      optional("DL4J_DIST_NCCL_LIBRARY", OWN, s -> s);

  /** The verbs library to load. */
  public static final Variable<Optional<String>> VERBS_LIBRARY =
      optional("DL4J_DIST_VERBS_LIBRARY", OWN, s -> s);

  /** How much is logged. */
  public static final Variable<Log.Level> DEBUG =
      of("NCCL_DEBUG", OWN, Parsers::logLevel, Log.Level.WARN);

  /** The subsystems that log below the level of warnings. */
  public static final Variable<Selection> DEBUG_SUBSYS =
      selection("NCCL_DEBUG_SUBSYS", OWN, Vocabulary.SUBSYSTEMS);

  /** The file to log to; %h is the host, %p the process id and %r the rank. */
  public static final Variable<Optional<String>> DEBUG_FILE =
      optional("NCCL_DEBUG_FILE", OWN, s -> s);

  /** The algorithms that the cost model may choose from. */
  public static final Variable<Selection> ALGO =
      selection("NCCL_ALGO", SHARED, Vocabulary.ALGORITHMS);

  /** The protocols that the cost model may choose from. */
  public static final Variable<Selection> PROTO =
      selection("NCCL_PROTO", SHARED, Vocabulary.PROTOCOLS);

  /** The bytes in all slots of one connection. */
  public static final Variable<Optional<Integer>> BUFFSIZE =
      optional("NCCL_BUFFSIZE", SHARED, Parsers.bytes(4096, 1 << 30));

  /** The fewest channels. */
  public static final Variable<Optional<Integer>> MIN_NCHANNELS =
      optional("NCCL_MIN_NCHANNELS", SHARED, integer(0, 64));

  /** The most channels. */
  public static final Variable<Optional<Integer>> MAX_NCHANNELS =
      optional("NCCL_MAX_NCHANNELS", SHARED, integer(1, 64));

  /** Whether a ring may leave a node by another NIC than it entered: 0 no, 1 yes, 2 if faster. */
  public static final Variable<Integer> CROSS_NIC = of("NCCL_CROSS_NIC", SHARED, integer(0, 2), 2);

  /** A topology file to read in place of detection. */
  public static final Variable<Optional<Path>> TOPO_FILE =
      optional("NCCL_TOPO_FILE", OWN, Path::of);

  /** The file to write the topology to. */
  public static final Variable<Optional<Path>> TOPO_DUMP_FILE =
      optional("NCCL_TOPO_DUMP_FILE", OWN, Path::of);

  /** The identity of this rank's node, in place of the detected one. */
  public static final Variable<Optional<String>> HOSTID = optional("NCCL_HOSTID", OWN, s -> s);

  /** Whether ranks of one node must use the network. */
  public static final Variable<Boolean> SHM_DISABLE = of("NCCL_SHM_DISABLE", OWN, flag(), false);

  /** The network to insist on: {@code IB} or {@code Socket}. */
  public static final Variable<Optional<String>> NET =
      optional("NCCL_NET", SHARED, oneOf("IB", "Socket"));

  /** The interfaces for sockets. */
  public static final Variable<NameFilter> SOCKET_IFNAME =
      of("NCCL_SOCKET_IFNAME", OWN, NameFilter::parse, NameFilter.ANY);

  /** The address family for sockets: {@code AF_INET} or {@code AF_INET6}. */
  public static final Variable<Optional<String>> SOCKET_FAMILY =
      optional("NCCL_SOCKET_FAMILY", OWN, oneOf("AF_INET", "AF_INET6"));

  /** Whether GPUs must not access each other's memory. */
  public static final Variable<Boolean> P2P_DISABLE = of("NCCL_P2P_DISABLE", OWN, flag(), false);

  /** The farthest path for peer access: LOC, NVL, PIX, PXB, PHB or SYS. */
  public static final Variable<Optional<String>> P2P_LEVEL =
      optional("NCCL_P2P_LEVEL", OWN, Parsers::pathLevel);

  /** Whether ND4J must run on its CUDA backend, instead of falling back to the CPU. */
  public static final Variable<Boolean> CUDA = of("DL4J_DIST_CUDA", OWN, flag(), false);

  /** The threads in a block of a CUDA kernel. */
  public static final Variable<Optional<Integer>> NTHREADS =
      optional("NCCL_NTHREADS", SHARED, oneOf("64", "128", "256", "512").andThen(Integer::valueOf));

  /** Whether InfiniBand and RoCE must not be used. */
  public static final Variable<Boolean> IB_DISABLE = of("NCCL_IB_DISABLE", OWN, flag(), false);

  /** The HCAs and ports to use. */
  public static final Variable<NameFilter> IB_HCA =
      of("NCCL_IB_HCA", OWN, NameFilter::parse, NameFilter.ANY);

  /** The GID index for RoCE; -1 lets the library choose. */
  public static final Variable<Integer> IB_GID_INDEX =
      of("NCCL_IB_GID_INDEX", OWN, integer(-1, 255), -1);

  /** The exponent of the verbs timeout, which is 4.096 microseconds times two to this power. */
  public static final Variable<Integer> IB_TIMEOUT = of("NCCL_IB_TIMEOUT", OWN, integer(0, 31), 20);

  /** How often a packet is sent again. */
  public static final Variable<Integer> IB_RETRY_CNT =
      of("NCCL_IB_RETRY_CNT", OWN, integer(0, 7), 7);

  /** The service level. */
  public static final Variable<Integer> IB_SL = of("NCCL_IB_SL", OWN, integer(0, 15), 0);

  /** The traffic class. */
  public static final Variable<Integer> IB_TC = of("NCCL_IB_TC", OWN, integer(0, 255), 0);

  /** The queue pairs of one connection. */
  public static final Variable<Integer> IB_QPS_PER_CONNECTION =
      of("NCCL_IB_QPS_PER_CONNECTION", SHARED, integer(1, 128), 1);

  /** The farthest path from GPU to NIC for GPUDirect RDMA: LOC, NVL, PIX, PXB, PHB or SYS. */
  public static final Variable<Optional<String>> NET_GDR_LEVEL =
      optional("NCCL_NET_GDR_LEVEL", OWN, Parsers::pathLevel);

  private final String name;
  private final boolean shared;
  private final Function<String, T> parser;
  private final T fallback;

  private Variable(String name, boolean shared, Function<String, T> parser, T fallback) {
    this.name = name;
    this.shared = shared;
    this.parser = parser;
    this.fallback = fallback;
  }

  private static <T> Variable<T> of(
      String name, boolean shared, Function<String, T> parser, T fallback) {
    var variable = new Variable<>(name, shared, parser, fallback);
    ALL.add(variable);
    return variable;
  }

  private static <T> Variable<Optional<T>> optional(
      String name, boolean shared, Function<String, T> parser) {
    return of(name, shared, text -> Optional.of(parser.apply(text)), Optional.empty());
  }

  private static Variable<Selection> selection(String name, boolean shared, Vocabulary words) {
    return of(name, shared, text -> Selection.parse(text, words), Selection.ALL);
  }

  /** Returns every variable that the library reads. */
  public static List<Variable<?>> all() {
    return Collections.unmodifiableList(ALL);
  }

  /** Returns the name in the environment. */
  public String name() {
    return name;
  }

  /** Returns whether all ranks of a job must have the same value. */
  public boolean mustAgree() {
    return shared;
  }

  T fallback() {
    return fallback;
  }

  T parse(String text) {
    try {
      return parser.apply(text);
    } catch (IllegalArgumentException e) {
      throw new IllegalArgumentException(
          name + "=" + Log.printable(text) + " is not valid: " + Log.printable(e.getMessage()), e);
    }
  }

  @Override
  public String toString() {
    return name;
  }
}
