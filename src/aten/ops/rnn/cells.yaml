# The cells of LSTM and GRU. Whole layers are in recurrent_stacks.cpp, and projected ones use these.
own:
  - _thnn_fused_lstm_cell
  - _thnn_fused_lstm_cell_backward_impl
  - _thnn_fused_gru_cell
  - _thnn_fused_gru_cell_backward
