/* Functions of one byte. Needs ByteTable, and the primitives prepare_table() and look_up_bytes().
 */
#pragma once

static void
run_look_up(const uint8_t *table, const uint8_t *x, uint8_t *y, size_t count)
{
  size_t done = count - count % sizeof(Bytes);

  if (done > 0) {
    ByteTable prepared = prepare_table(table);
    for (size_t i = 0; i < done; i += sizeof(Bytes))
      store(y + i, (Ints)look_up_bytes(&prepared, (Bytes)load(x + i)));
  }
  qs_look_up_scalar(table, x + done, y + done, count - done);
}

/* The compiler makes vectors of the first loop, and no set gathers faster than the second. */
static uint64_t
run_look_up_powers(const uint32_t *powers, uint8_t flip, const uint8_t *x, float *y, size_t count)
{
  uint8_t max = 0;
  uint64_t sum = 0;
  size_t i;

  for (i = 0; i < count; i++) {
    uint8_t number = x[i] ^ flip;
    max = number > max ? number : max;
  }
  const uint32_t *top = powers + max;
  for (i = 0; i < count; i++) {
    uint32_t power = *(top - (size_t)(x[i] ^ flip));
    sum += power;
    memcpy(y + i, &power, sizeof power);
  }
  for (i = 0; i < count; i += LANES)
    store_floats(y + i, to_floats((Ints)load_floats(y + i, count - i)), count - i);
  return sum;
}

static void
use_tables(QsKernels *kernels)
{
  kernels->look_up = run_look_up;
  kernels->look_up_powers = run_look_up_powers;
}
