/* usage: print SIZE. Prints the float64 outputs of a call on two threads, one element a line. */

#include "call.h"

int main(int count, char** arguments) {
  if (count != 2) return 2;
  Call call = prepare(2, atoi(arguments[1]));
  require(&call, call.model->run(call.context, &call.input, call.outputs));
  for (int i = 0; i < NET_OUTPUT_COUNT; ++i) {
    int64_t elements = 1;
    for (int axis = 0; axis < call.outputs[i].rank; ++axis) elements *= call.outputs[i].shape[axis];
    for (int64_t j = 0; j < elements; ++j) printf("%.17g\n", ((double*)call.outputs[i].data)[j]);
  }
  call.model->destroy(call.context);
  return 0;
}
