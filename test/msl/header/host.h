// What a running shader asks of host.cpp.
namespace model {
struct image {
  unsigned id, width, height, depth, layers, samples;
  /** The texels of an image with atomics. The test keeps those of the others. */
  unsigned* words;
};
extern "C" {
void host_barrier();
void host_discard();
bool host_is_helper();
float host_derivative(float value, int axis);
/** The address itself, or for a lane outside the triangle that of a copy. */
unsigned long host_atomic_word(unsigned long address);
/** Sixteen words go to the test, and four come back. */
void host_request(const unsigned* request, unsigned* answer);
/** Copies the 8-byte handles that are bound from `slot` on. */
void host_bind(void* to, unsigned long bytes, unsigned slot);
unsigned host_take();
void host_give(unsigned word);
void host_invoke(unsigned shader);
}
}
