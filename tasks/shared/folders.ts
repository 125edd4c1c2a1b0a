/** The top folders of a job's bucket. No key holds any text of the user's. */
export const FOLDERS = { slots: 'slots/', surveys: 'surveys/', cache: 'cache/' } as const;

/** The file in a round's folder that holds the ARN of its execution, of which the folder's name has only a hash. */
export const EXECUTION_FILE = 'execution.txt';
