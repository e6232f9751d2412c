# PyTorch in eager mode, with FlashAttention and the usual fused kernels of 2023.
base: none
reserve: {context: 0.5 GiB, communicator: 100 MiB, fragmentation: 0.1}
devices:
  # Assumed to be like Ampere, but for the older attention kernels that it must use.
  volta:
    host: &host {launch_time: 32 us, expert_time: 10 us, routing_time: 1460 us, lead: 5 ms}  # Megatron's.
    efficiency: {matmul: 0.75, attention: 0.2, convolution: 0.55, memory: 0.77}
    communication_share: 0.4
    launch_time: 4 us
    communication_launch_time: 22 us
    parameters: {dtype: fp16}
  ampere:
    host: *host
    efficiency: {matmul: 0.761, attention: 0.426, convolution: 0.55, memory: 0.77, narrow: 0.75}
    communication_share: 0.4
    launch_time: 4 us
    communication_launch_time: 22 us
  hopper: &hopper
    host: *host
    efficiency: {matmul: 0.648, attention: 0.2, convolution: 0.47, memory: 0.6, narrow: 0.88}
    communication_share: 0.16
    communication_launch_time: 7 us
    # These constants of shape are fitted to measured kernels; see docs/accuracy.md.
    matmul_ramp: 96
    matmul_tail: 0.14
    attention_ramp: 730
    attention_tail: 0.39
    softmax_width: 41
    attention_setup_time: 9 us
  # Assumed to be like Hopper.
  ada: *hopper
  blackwell-rtx: *hopper
  blackwell:
    host: *host
    efficiency: {matmul: 0.48, attention: 0.2, convolution: 0.46, memory: 0.6, narrow: 0.98}
    communication_share: 0.16
    communication_launch_time: 12 us
    matmul_ramp: 33
    matmul_tail: 0.27
    attention_ramp: 1310
    attention_tail: 1.6
    softmax_width: 53
    attention_setup_time: 4 us
  # Assumed: Hopper's shares, with products scaled by the best that was measured on each part.
  cdna3: &cdna
    host: *host
    efficiency: {matmul: 0.41, attention: 0.2, convolution: 0.3, memory: 0.6, narrow: 0.88}
    communication_share: 0.16
    launch_time: 4 us
    communication_launch_time: 10 us
  cdna4: *cdna
  tpu:
    softmax_width: 512  # Its matrix units are so wide that a small head takes nearly as long as a full one.
    communication_share: 0
    launch_time: 1 us
    communication_launch_time: 2 us
