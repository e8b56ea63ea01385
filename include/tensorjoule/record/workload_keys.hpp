#pragma once

#include "tensorjoule/record/keys.hpp"

// The keys of particular workloads; docs/reference/keys.md says what they mean.
namespace tj::key {
// NOLINTBEGIN(readability-identifier-naming): keys are spelt as records spell them

// check
inline constexpr TextKey outcome{"outcome"};
inline constexpr TextsKey notes{"notes"};
inline constexpr NumberKey baseline_seconds{"baseline_seconds", "s"};
inline constexpr NumberKey baseline_joules{"baseline_joules", "J"};
inline constexpr NumberKey max_energy{"max_energy"};
inline constexpr NumberKey max_time{"max_time"};
inline constexpr NumberKey max_accuracy_drop{"max_accuracy_drop"};
inline constexpr NumberKey max_error_rise{"max_error_rise"};

// run, in the rows of a job's ranks
inline constexpr ObjectKey board_doubts{"board_doubts"};
inline constexpr IntegerKey processes{"processes"};

// doctor
inline constexpr TextKey check{"check"};
inline constexpr TextKey status{"status"};
inline constexpr TextKey finding{"finding"};
inline constexpr AnyKey value{"value"};
inline constexpr TextKey unit{"unit"};
inline constexpr TextKey advice{"advice"};

// gemm and mlp
inline constexpr CountKey macs{"macs"};
inline constexpr CountKey logical_macs{"logical_macs"};
inline constexpr CountKey physical_macs{"physical_macs"};
inline constexpr IntegerKey launches{"launches"};
inline constexpr IntegerKey workspace_bytes{"workspace_bytes", "B"};
inline constexpr IntegerKey device_bytes{"device_bytes", "B"};
inline constexpr IntegerKey calls_per_graph{"calls_per_graph"};
inline constexpr AnyKey relative_error{"relative_error"};
inline constexpr IntegerKey sm_limit{"sm_limit"};
inline constexpr TextKey b_format{"b_format"};
inline constexpr TextKey scales{"scales"};
inline constexpr TextKey epilogue{"epilogue"};
inline constexpr IntegerKey weight_group{"weight_group"};
inline constexpr FlagKey constant_b{"constant_b"};
inline constexpr IntegerKey weight_bytes{"weight_bytes", "B"};
inline constexpr IntegerKey weight_copies{"weight_copies"};
inline constexpr NumberKey quantisation_error{"quantisation_error"};
inline constexpr ObjectKey versus_bare{"versus_bare"};
inline constexpr ObjectKey versus_dense{"versus_dense"};
inline constexpr TextKey weights{"weights"};
inline constexpr TextKey model_checksum{"model_checksum"};
inline constexpr NumberKey input_mean{"input_mean"};
inline constexpr NumberKey input_std{"input_std"};
inline constexpr NumberKey accuracy{"accuracy"};

// train, with the entries of `history` and `scale_history`, and a checkpoint's `settings`
inline constexpr TextKey optimiser{"optimiser"};
inline constexpr NumberKey rate{"rate"};
inline constexpr NumberKey rate_decay{"rate_decay"};
inline constexpr NumberKey momentum{"momentum"};
inline constexpr FlagKey master_weights{"master_weights"};
inline constexpr FlagKey loss_scaling{"loss_scaling"};
inline constexpr NumberKey initial_scale{"initial_scale"};
inline constexpr IntegerKey growth_interval{"growth_interval"};
inline constexpr IntegerKey test_examples{"test_examples"};
inline constexpr TextKey data_checksum{"data_checksum"};
inline constexpr IntegerKey epochs{"epochs"};
inline constexpr IntegerKey epoch{"epoch"};
inline constexpr IntegerKey training_steps{"steps"};
inline constexpr IntegerKey step{"step"};
inline constexpr IntegerKey skipped_steps{"skipped_steps"};
inline constexpr TextKey stopped{"stopped"};
inline constexpr NumberKey loss{"loss"};
inline constexpr NumberKey test_loss{"test_loss"};
inline constexpr NumberKey test_accuracy{"test_accuracy"};
inline constexpr NumberKey int8_test_accuracy{"int8_test_accuracy"};
inline constexpr IntegerKey dense_epochs{"dense_epochs"};
inline constexpr NumberKey dense_test_accuracy{"dense_test_accuracy"};
inline constexpr NumberKey dense_int8_test_accuracy{"dense_int8_test_accuracy"};
inline constexpr NumberKey pruned_test_accuracy{"pruned_test_accuracy"};
inline constexpr NumberKey gradient_underflow{"gradient_underflow"};
inline constexpr NumberKey loss_scale{"loss_scale"};
inline constexpr NumberKey target_accuracy{"target_accuracy"};
inline constexpr IntegerKey epochs_to_target{"epochs_to_target"};
inline constexpr NumberKey seconds_to_target{"seconds_to_target", "s"};
inline constexpr NumberKey joules_to_target{"joules_to_target", "J"};
inline constexpr NumberKey net_joules_to_target{"net_joules_to_target", "J"};
inline constexpr ListKey history{"history"};
inline constexpr ListKey scale_history{"scale_history"};
inline constexpr ObjectKey settings{"settings"};

// probe. A rule of thumb's `bytes` is a number.
inline constexpr TextKey api{"api"};
inline constexpr TextKey instruction{"instruction"};
inline constexpr TextKey a_from{"a_from"};
inline constexpr IntegerKey warps{"warps"};
inline constexpr IntegerKey accumulators{"accumulators"};
inline constexpr FlagKey emulated{"emulated"};
inline constexpr FlagKey question{"question"};
inline constexpr TextKey level{"level"};
inline constexpr TextKey direction{"direction"};
inline constexpr NumberKey latency_cycles{"latency_cycles"};
inline constexpr NumberKey effective_clock_mhz{"effective_clock_mhz", "MHz"};
inline constexpr NumberKey macs_per_cycle_per_sm{"macs_per_cycle_per_sm"};
inline constexpr NumberKey ceiling_macs_per_cycle_per_sm{"ceiling_macs_per_cycle_per_sm"};
inline constexpr NumberKey macs_per_second{"macs_per_second", "MAC/s"};
inline constexpr NumberKey picojoules_per_mac{"picojoules_per_mac", "pJ/MAC"};
inline constexpr RangeKey picojoules_per_mac_interval{"picojoules_per_mac_interval", "pJ/MAC"};
inline constexpr CountKey bytes_moved{"bytes", "B"};
inline constexpr NumberKey bytes{"bytes", "B"};
inline constexpr NumberKey bytes_per_cycle_per_sm{"bytes_per_cycle_per_sm"};
inline constexpr NumberKey ceiling_bytes_per_cycle_per_sm{"ceiling_bytes_per_cycle_per_sm"};
inline constexpr NumberKey bytes_per_second{"bytes_per_second", "B/s"};
inline constexpr NumberKey picojoules_per_byte{"picojoules_per_byte", "pJ/B"};
inline constexpr RangeKey picojoules_per_byte_interval{"picojoules_per_byte_interval", "pJ/B"};

// explain
inline constexpr IntegerKey sms{"sms"};
inline constexpr FlagKey tensor_cores{"tensor_cores"};
inline constexpr FlagKey aligned{"aligned"};
inline constexpr TextKey tile{"tile"};
inline constexpr IntegerKey split_k{"split_k"};
inline constexpr IntegerKey tile_count{"tiles"};
inline constexpr IntegerKey waves{"waves"};
inline constexpr NumberKey tile_efficiency{"tile_efficiency"};
inline constexpr NumberKey wave_efficiency{"wave_efficiency"};
inline constexpr NumberKey efficiency{"efficiency"};
inline constexpr NumberKey clock_mhz{"clock_mhz", "MHz"};
inline constexpr FlagKey power_capped{"power_capped"};
inline constexpr ListKey nearby{"nearby"};
inline constexpr NumberKey macs_ratio{"macs_ratio"};
inline constexpr ListKey alignment{"alignment"};
inline constexpr TextKey matrices{"matrices"};
inline constexpr TextKey dimension{"dimension"};
inline constexpr FlagKey usual{"usual"};
inline constexpr IntegerKey multiple{"multiple"};
inline constexpr ObjectKey roofline{"roofline"};
inline constexpr TextKey bound{"bound"};
inline constexpr NumberKey compute_seconds{"compute_seconds", "s"};
inline constexpr NumberKey memory_seconds{"memory_seconds", "s"};
inline constexpr NumberKey quantised_seconds{"quantised_seconds", "s"};
inline constexpr NumberKey ops_per_byte{"ops_per_byte"};
inline constexpr NumberKey ridge_ops_per_byte{"ridge_ops_per_byte"};
inline constexpr NumberKey peak_ops_per_second{"peak_ops_per_second", "op/s"};
inline constexpr NumberKey memory_bytes_per_second{"memory_bytes_per_second", "B/s"};
inline constexpr FlagKey fits_l2{"fits_l2"};
inline constexpr ObjectKey joules_split{"joules_split"};
inline constexpr ObjectKey traffic{"bytes"};
inline constexpr NumberKey arithmetic{"arithmetic"};
inline constexpr NumberKey shared{"shared"};
inline constexpr NumberKey l2{"l2"};
inline constexpr NumberKey hbm{"hbm"};
inline constexpr NumberKey idle{"idle"};

// grid
inline constexpr TextKey schedule{"schedule"};
inline constexpr TextKey tiles{"tiles"};
inline constexpr IntegerKey rows_at_a_time{"rows_at_a_time"};
inline constexpr CountKey steps{"steps"};
inline constexpr CountKey reads{"reads"};
inline constexpr NumberKey steps_per_read{"steps_per_read"};
inline constexpr CountKey footprint_cells{"footprint_cells"};
inline constexpr CountKey lower_bound_steps{"lower_bound_steps"};
inline constexpr NumberKey lower_bound_joules{"lower_bound_joules", "J"};
inline constexpr NumberKey small_ram_joules{"small_ram_joules", "J"};
inline constexpr NumberKey mac_only_joules{"mac_only_joules", "J"};
inline constexpr NumberKey dally_mac_joules{"dally_mac_joules", "J"};
inline constexpr NumberKey versus_lower_bound{"versus_lower_bound"};
inline constexpr NumberKey versus_dally{"versus_dally"};
inline constexpr NumberKey versus_full_batch{"versus_full_batch"};
inline constexpr ListKey layout{"layout"};
inline constexpr CountKey cells{"cells"};
inline constexpr CountKey reads_per_cell{"reads_per_cell"};
inline constexpr TextKey file{"file"};
inline constexpr TextKey instruction_set{"instruction_set"};
inline constexpr CountKey instructions{"instructions"};
inline constexpr TextKey proof{"proof"};
inline constexpr NumberKey error_probability{"error_probability"};
inline constexpr TextsKey outputs{"outputs"};
inline constexpr ListKey by_distance{"by_distance"};
inline constexpr IntegerKey distance{"distance"};
inline constexpr ObjectKey original{"original"};
inline constexpr IntegerKey rounds{"rounds"};

// formats. Keys of any type hold a number, or "inf", "-inf" or "nan".
inline constexpr IntegerKey bits{"bits"};
inline constexpr IntegerKey exponent_bits{"exponent_bits"};
inline constexpr IntegerKey fraction_bits{"fraction_bits"};
inline constexpr NumberKey smallest_normal{"smallest_normal"};
inline constexpr NumberKey smallest{"smallest"};
inline constexpr NumberKey lowest{"lowest"};
inline constexpr NumberKey largest{"largest"};
inline constexpr FlagKey has_infinity{"has_infinity"};
inline constexpr FlagKey has_nan{"has_nan"};
inline constexpr TextKey mx_format{"mx_format"};
inline constexpr TextKey nv_format{"nv_format"};
inline constexpr TextKey scale_rule{"scale_rule"};
inline constexpr TextKey rounding{"rounding"};
inline constexpr FlagKey saturate{"saturate"};
inline constexpr AnyKey input{"input"};
inline constexpr TextKey code{"code"};
inline constexpr AnyKey scale{"scale"};
inline constexpr TextKey scale_code{"scale_code"};
inline constexpr NumberKey tensor_scale{"tensor_scale"};
inline constexpr NumberKey error{"error"};
inline constexpr TextKey tensor{"tensor"};
inline constexpr TextKey type{"type"};
inline constexpr NumberKey amax{"amax"};
inline constexpr IntegerKey non_finite{"non_finite"};
inline constexpr NumberKey underflow_share{"underflow_share"};
inline constexpr NumberKey overflow_share{"overflow_share"};
inline constexpr NumberKey best_scale{"best_scale"};
inline constexpr NumberKey scaled_underflow_share{"scaled_underflow_share"};
inline constexpr NumberKey scaled_overflow_share{"scaled_overflow_share"};
inline constexpr AnyKey scaled_relative_error{"scaled_relative_error"};
inline constexpr AnyKey scaled_max_error{"scaled_max_error"};
inline constexpr TextKey tensor_core{"tensor_core"};
inline constexpr AnyKey promote{"promote"};
inline constexpr AnyKey max_error{"max_error"};
inline constexpr AnyKey fp64_value{"fp64_value"};

// inspect
inline constexpr TextKey mangled_name{"mangled_name"};
inline constexpr TextKey architecture{"architecture"};
inline constexpr FlagKey is_kernel{"is_kernel"};
inline constexpr IntegerKey registers{"registers"};
inline constexpr IntegerKey static_shared_bytes{"static_shared_bytes", "B"};
inline constexpr IntegerKey stack_bytes{"stack_bytes", "B"};
inline constexpr ObjectKey tensor_instructions{"tensor_instructions"};
inline constexpr ObjectKey ffma{"ffma"};
inline constexpr ObjectKey local_stores{"local_stores"};
inline constexpr ObjectKey local_loads{"local_loads"};
inline constexpr ObjectKey call_instructions{"calls"};
inline constexpr IntegerKey total{"total"};
inline constexpr IntegerKey in_loops{"in_loops"};
// NOLINTEND(readability-identifier-naming)

}  // namespace tj::key
