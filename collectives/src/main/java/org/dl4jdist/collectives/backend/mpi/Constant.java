package org.dl4jdist.collectives.backend.mpi;

/** MPI's predefined handles: a symbol's address in Open MPI, and a number in MPICH. */
enum Constant {
  COMM_WORLD("comm_world", 0x44000000),
  ERRORS_RETURN("errors_return", 0x54000001),
  INT8("int8_t", 0x4c000137),
  INT16("int16_t", 0x4c000238),
  INT32("int32_t", 0x4c000439),
  INT64("int64_t", 0x4c00083a),
  UINT8("uint8_t", 0x4c00013b),
  UINT16("uint16_t", 0x4c00023c),
  UINT32("uint32_t", 0x4c00043d),
  UINT64("uint64_t", 0x4c00083e),
  FLOAT("float", 0x4c00040a),
  DOUBLE("double", 0x4c00080b),
  MAX("op_max", 0x58000001),
  MIN("op_min", 0x58000002),
  SUM("op_sum", 0x58000003),
  PROD("op_prod", 0x58000004),
  BAND("op_band", 0x58000006),
  BOR("op_bor", 0x58000008),
  BXOR("op_bxor", 0x5800000a);

  final String openMpiSymbol;
  final int mpichValue;

  Constant(String suffix, int mpichValue) {
    this.openMpiSymbol = "ompi_mpi_" + suffix;
    this.mpichValue = mpichValue;
  }
}
