// Kernels for clang to compile at several levels. Thread `id` reads 16 words and writes 16.
#define device __attribute__((address_space(1)))
#define KERNEL(name) extern "C" void name(device unsigned *in, device unsigned *out, unsigned id)
#define ROWS in += 16 * id, out += 16 * id
#define CALLED __attribute__((noinline)) static

typedef unsigned long long u64;
typedef short short4 __attribute__((ext_vector_type(4)));

KERNEL(sort) {
  ROWS;
  unsigned short keys[32];
  for (int i = 0; i < 32; i++) keys[i] = ((device unsigned short *)in)[i];
  for (unsigned short *next = keys + 1; next != keys + 32; next++) {
    unsigned short key = *next, *place = next;
    for (; place > keys && place[-1] > key; place--) *place = place[-1];
    *place = key;
  }
  for (int i = 0; i < 32; i++) ((device unsigned short *)out)[i] = keys[i];
}

KERNEL(duff) {
  ROWS;
  device char *from = (device char *)in, *to = (device char *)out + 1;
  int count = 1 + in[0] % 60, trips = (count + 3) / 4;
  switch (count % 4) {
  case 0:
    do {
      *to++ = *from++ + 1;
    case 3:
      *to++ = *from++ * 3;
    case 2:
      *to++ = *from++ ^ 5;
    case 1:
      *to++ = *from++ >> 1;
    } while (--trips > 0);
  }
}

KERNEL(exits) {
  ROWS;
  unsigned sum = 0;
  for (int i = 0; i < 6; i++) {
    for (int j = 0; j < 6; j++) {
      for (int k = 0; k < 4; k++) {
        sum = sum * 31 + in[i + j + k];
        if (sum % 7 == 0) goto next_i;
        if (sum % 61 == 1) goto done;
        if (sum % 97 == 2) return;
        if (sum % 5 == 3) break;
      }
      out[j] += sum;
    }
    out[6] ^= sum;
  next_i:;
  }
  sum++;
done:
  out[7] = sum;
}

struct View {
  device unsigned *words;
  unsigned step;
  char tag;
};
struct Totals {
  u64 sum;
  unsigned parts[5];
};

CALLED Totals total(View view, const unsigned &count) {
  Totals totals = {};
  for (unsigned i = 0; i < count; i++) {
    totals.sum += (u64)view.words[i * view.step] * view.tag;
    totals.parts[i % 5] ^= view.words[i];
  }
  view.tag++;
  return totals;
}

template <class Visit> CALLED void thrice(Visit &&visit) {
  for (int i = 0; i < 3; i++) visit(i);
}

KERNEL(calls) {
  ROWS;
  View views[2] = {{in, 2, 3}, {out, 1, -7}};
  unsigned count = 1 + in[1] % 8;
  thrice([&](int i) {
    Totals totals = total(views[(in[i] >> 3) & 1], count);
    out[8 + i] = (unsigned)(totals.sum >> 9) + totals.parts[in[i] % 5] + views[0].tag;
  });
}

static const char *const NAMES[] = {"red", "green", "blue"};
static const struct {
  short low;
  unsigned char bits : 3, more : 4;
  u64 high;
} TABLE[] = {{-1, 5, 9, 1ull << 40}, {300, 2, 15, 77}, {7, 7, 0, ~0ull}};

KERNEL(tables) {
  ROWS;
  unsigned hash = 0;
  for (const char *c = NAMES[in[0] % 3]; *c; c++) hash = hash * 33 + *c;
  auto &row = TABLE[in[1] % 3];
  out[0] = hash + row.low * row.bits - row.more + (unsigned)(row.high >> 20);
  switch ((u64)in[2] << 31 >> 29 & 0x30000000c) {
  case 4:
    out[1] = 1;
  case 0x30000000c:
    out[2] = 2;
    break;
  case 0x100000000:
    out[3] = 3;
  }
}

KERNEL(arithmetic) {
  ROWS;
  u64 a = *(device u64 *)in, b = *(device u64 *)(in + 2) | 1, series = 0;
  for (u64 i = 0; i < in[4] % 50; i++) series += i * i * a;
  *(device u64 *)out = (u64)((unsigned __int128)a * b >> 64) + a % b + series;
  short4 lanes = *(device short4 *)(in + 6);
  *(device short4 *)(out + 2) = lanes.wzyx * lanes + (lanes > lanes.yyxx);
  float x = (float)(int)in[8], y = (float)(in[9] % 1000) + 0.5f;
  for (int i = 0; i < 4; i++) x = x / y + y * 0.3f;
  out[4] = __builtin_bit_cast(unsigned, x);
  out[5] = __builtin_rotateleft32(in[10], in[11]) + __builtin_popcountll(a);
}

CALLED void copy_bytes(volatile char *to, const char *from, unsigned length) {
  while (length--) *to++ = *from++;
}

KERNEL(pointer_bytes) {
  ROWS;
  View view = {in[0] & 1 ? in : out, 3, 1}, copy = {};
  copy_bytes((char *)&copy, (char *)&view, sizeof view);
  out[0] = copy.words[copy.step];
  out[1] = *__builtin_align_down(in + in[1] % 16, 16) + __builtin_lroundf((int)in[2] / 4096.0f);
}
