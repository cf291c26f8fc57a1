/* Filters raw float32 samples from the standard input to the standard output, as in:
   sox in.wav -t f32 -c 1 - | stream | sox -t f32 -r 48000 -c 1 - out.wav */

#include <stdio.h>
#include <string.h>

#include "effect.h"

enum { kBlock = 64 };

int main(void) {
  const weft_model* effect = effect_model();
  weft_context* context = NULL;
  if (effect->create(NULL, &context) != WEFT_OK) {
    fprintf(stderr, "%s\n", effect->error(NULL));
    return 1;
  }

  float dry[kBlock];
  float wet[kBlock];
  const weft_tensor input = {dry, WEFT_FLOAT32, 1, {kBlock}};
  weft_tensor output = {wet, WEFT_FLOAT32, 1, {kBlock}};
  int status = 0;
  for (size_t count = 0; status == 0 && (count = fread(dry, sizeof(float), kBlock, stdin)) > 0;) {
    memset(dry + count, 0, (kBlock - count) * sizeof(float));
    /* An audio callback could make this call: it allocates nothing, and waits for nothing. */
    if (effect->run(context, &input, &output) != WEFT_OK) {
      fprintf(stderr, "%s\n", effect->error(context));
      status = 1;
    } else if (fwrite(wet, sizeof(float), count, stdout) != count) {
      perror("stream");
      status = 1;
    }
  }
  effect->destroy(context);
  return status;
}
