"""The tests that are known to fail, by reason. Their names are without `test_`."""

from __future__ import annotations

_BY_REASON = {
    "the wording of an error, or a warning that is not given": """
        check_solver_option enet_l1_ratio enet_nonfinite_params glm_wrong_y_range
        l1_ratio_None_deprecated l1_ratio_non_elasticnet lasso_alpha_warning
        lassocv_alphas_validation liblinear_multiclass_raises
        logistic_regression_callback_support_warning logisticregression_warns_with_n_jobs
        lr_penalty_l1ratio_incompatible nan penalty_deprecated penalty_none
        raises_value_error_if_sample_weights_greater_than_1d regularization_limits_ridge_gcv
        ridge_cv_individual_penalties ridge_individual_penalties ridgecv_alphas_validation
        ridgecv_alphas_zero ridgecv_store_cv_results
    """,
    "a solver's name, or what that solver cannot do": """
        check_input_false dtype_match error_interior_point_future large_sparse_matrix
        lbfgs_solver_error liblinear_dual_random_state liblinear_with_large_values
        linalg_warning_with_newton_solver newton_cholesky_fallback_to_lbfgs
        raises_value_error_if_positive_and_sparse ridge_fit_intercept_sparse_error
        ridge_fit_intercept_sparse_sag ridge_positive_error_test ridge_regression
    """,
    "a count of iterations, or the digits of a fit that stopped early": """
        1d_multioutput_enet_and_multitask_enet_cv 1d_multioutput_lasso_and_multitask_lasso_cv
        enet_coordinate_descent_raises_convergence huber_max_iter huber_warm_start lasso_dual_gap
        logistic_cv max_iter n_iter sparse_enet_coordinate_descent
        sparse_input_convergence_warning warm_start warm_start_convergence
        warm_start_convergence_with_regularizer_decrement zero_max_iter
    """,
    "the solver's Gram matrix or callbacks": """
        elasticnet_precompute_incorrect_gram lassoCV_does_not_set_precompute
        logistic_regression_callback_support overridden_gram_matrix
    """,
    "X is not overwritten": "enet_copy_X_False_check_input_False inplace_data_preprocessing",
    "folds of one row, where scikit-learn's R² is NaN": "ridgecv_sample_weight",
}


def reason_for(test: str, report: str) -> str | None:
    if "Only binary classification is supported" in report:
        return "more than two classes"
    name = test.removeprefix("test_")
    return next((reason for reason, names in _BY_REASON.items() if name in names.split()), None)
