# The cells of LSTM and GRU. PyTorch builds layers, directions and packed sequences from them.
own:
  - _thnn_fused_lstm_cell
  - _thnn_fused_lstm_cell_backward_impl
  - _thnn_fused_gru_cell
  - _thnn_fused_gru_cell_backward
